[(program) (compound_statement) (declaration_list) (colon_block)] @block
[(string) (encapsed_string) (heredoc) (nowdoc)] @string
(encapsed_string [(variable_name) (member_access_expression) (subscript_expression) (member_call_expression)] @interpolation)
[(php_tag) (declare_statement) (namespace_definition !body) (empty_statement) (final_modifier) "$"] @ignore
(method_declaration ":" @ignore return_type: (_) @ignore)
((expression_statement) @ignore (#match? @ignore "^(var_dump|print_r)\\([^(]*\\);$|^parent::(setUp|tearDown)\\(\\);$"))
(echo_statement) @log
(variable_name (name) @identifier)
(argument name: (_) @field)
(formal_parameters) @parameters
[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @function
("->" @word (#set! as "."))
("elseif" @word (#set! as "elif"))

; Tests, and what they use. An annotation or an attribute names a test's data provider.
((method_declaration name: (_) @name) @hook (#match? @name "^((setUp|tearDown)(BeforeClass|AfterClass)?|runTest|runBare|onNotSuccessfulTest)$"))
((method_declaration attributes: (_) @_attributes) @hook (#match? @_attributes "[\\[\\\\ ](Before|After)(Class)?[\\],]"))
((method_declaration name: (_) @name) @test (#match? @name "^test"))
((method_declaration attributes: (_) @_attributes name: (_) @name) @test (#match? @_attributes "[\\[\\\\ ]Test[\\],]"))
((comment) @attribute @test.next (#match? @attribute "@test\\b"))
((comment) @attribute @hook.next (#match? @attribute "@(before|after)(Class)?\\b"))
((comment) @attribute @skip (#match? @attribute "@requires\\b"))
((comment) @attribute @mention (#match? @attribute "@(dataProvider|test|before|after)") (#not-match? @attribute "@(requires|testWith)\\b"))
((comment) @attribute (#match? @attribute "@testWith\\b"))
((attribute) @mention (#match? @mention "DataProvider"))
((attribute) @ignore (#match? @ignore "^([\\w\\\\]*\\\\)?(Test|TestDox|Covers\\w+|Uses\\w+|Small|Medium|Large|Ticket)\\b(\\(|$)"))
[(function_definition name: (_) @name) (method_declaration name: (_) @name) (const_element . (name) @name)
 (property_element name: (variable_name (name) @name))] @definition
[(class_declaration name: (_) @name) (trait_declaration name: (_) @name)] @definition @class
[(const_declaration) (property_declaration)] @block
[(const_declaration (visibility_modifier) @ignore) (property_declaration [(visibility_modifier) (static_modifier)] @ignore)
 (property_declaration type: (_) @ignore)]
(namespace_use_declaration) @import
((expression_statement [(require_expression) (require_once_expression)]) @import)
(expression_statement (assignment_expression left: [(variable_name) (list_literal)] @target)) @binding
((expression_statement (assignment_expression left: (member_access_expression object: (_) @_object name: (_) @target))) @member
  (#eq? @_object "$this"))

; Checks. PHPUnit takes the bound first, and `assertEquals` converts types.
((name) @word (#eq? @word "assertGreaterThan") (#set! as "assertLessThan"))
((name) @word (#eq? @word "assertGreaterThanOrEqual") (#set! as "assertLessThanOrEqual"))
((name) @word (#eq? @word "assertLessThan") (#set! as "assertGreaterThan"))
((name) @word (#eq? @word "assertLessThanOrEqual") (#set! as "assertGreaterThanOrEqual"))
((name) @word (#eq? @word "assertEqualsWithDelta") (#set! as "assertInDelta"))
((name) @word (#match? @word "^assert(StringContainsString|ArrayHasKey)$") (#set! as "assertContains"))
((name) @word (#eq? @word "assertMatchesRegularExpression") (#set! as "assertRegexp"))
((member_call_expression name: (_) @_method) @check (#match? @_method "^expectException") (#set! raises))
([(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method)] @check
  (#match? @_method "^(fail|expectOutput\\w+|assertThat)$") (#match? @check "^(\\$this->|self::|static::)") (#set! unknown))
((expression_statement (member_call_expression) @check) (#match? @check "^[^(]*->\\s*expects\\(") (#set! unknown))
([(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method) (function_call_expression function: (_) @_method)] @check
  (#eq? @_method "assertEquals") (#set! loose))
([(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method) (function_call_expression function: (_) @_method)] @check
  (#match? @_method "^assert(Not)?(Same|Equals\\w*|True|False|Null|Empty|Count|Contains\\w*|InstanceOf|(Greater|Less)Than(OrEqual)?|Is(Not)?(Array|Bool|Float|Int|Numeric|Object|String|Callable|Iterable|Scalar)|String(Not)?(Contains|Starts|Ends|Matches|Equals)\\w*|Array(Not)?HasKey|(DoesNotMatch|Matches)RegularExpression|RegExp|Json(String\\w+)?|File(Exists|Equals|DoesNotExist))$"))
((expression_statement [(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method)]) @call
  (#match? @_method "^(assert|check|verify|expect)[A-Z]") (#not-match? @_method "NotToPerform"))

; Cases.
(array_creation_expression) @list
(foreach_statement . (_) @table . (_) @target.loop) @loop
[(for_statement) (while_statement)] @loop
((method_declaration parameters: (_) @_parameters body: (compound_statement (return_statement (array_creation_expression
  . (array_element_initializer (array_creation_expression))) @table))) (#eq? @_parameters "()"))
((expression_statement (yield_expression)) @row (#set! always))
((attribute) @row (#match? @row "TestWith") (#set! always))

; What can keep a check from failing.
[(expression_statement) (if_statement) (else_if_clause) (else_clause) (catch_clause) (finally_clause) (case_statement)
 (default_statement) (return_statement) (break_statement) (continue_statement)] @step
[(if_statement) (case_statement) (expression_statement [(binary_expression) (conditional_expression)])] @condition
(catch_clause) @handler
[(return_statement) (continue_statement) (exit_statement)] @exit
(compound_statement (break_statement) @exit)
([(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method)] @skip (#match? @_method "^markTest(Skipped|Incomplete)$"))
((attribute) @skip (#match? @skip "^([\\w\\\\]*\\\\)?(Requires\\w+|Retry)\\("))
((try_statement (catch_clause type: (_) @_errors) @_handler) @swallow
  (#match? @_errors "(^|[\\\\| ])(Throwable|Exception|RuntimeException|AssertionFailedError|ExpectationFailedException)\\b")
  (#not-match? @_handler "throw |assert[A-Z]|fail\\("))
((member_call_expression name: (_) @_method) @mock (#match? @_method "^(create(Partial|Configured)?Mock|createStub|getMockBuilder)$"))
