[(program) (class_body) (interface_body) (block) (constructor_body)] @block
[(string_literal) (character_literal)] @string
[(package_declaration) (throws) (type_arguments)] @ignore
(modifiers ["public" "private" "protected" "static" "final" "default"] @ignore)
[(method_declaration type: (_) @ignore) (local_variable_declaration type: (_) @ignore) (field_declaration type: (_) @ignore)
 (enhanced_for_statement type: (_) @ignore)]
([(marker_annotation name: (_) @_name) (annotation name: (_) @_name)] @ignore
  (#match? @_name "(^|\\.)(\\w*Test|Test(Factory|Template)|Display\\w+|Override|SuppressWarnings|Nested|Order|Tag|Parameters)$")
  (#not-match? @ignore "expected|enabled|Spring|Retry"))
((expression_statement) @ignore (#match? @ignore "^(System\\.(out|err)|log|LOG|logger|LOGGER)\\.\\w+\\([^(]*\\);$"))
((expression_statement) @log (#match? @log "^System\\.(out|err)\\."))
((method_invocation object: (_) @ignore "." @ignore) @_call (#match? @_call "^([a-z]+\\.)*(Assert|Assertions|MatcherAssert|Truth|Mockito)\\.\\w+\\(")
  (#not-match? @ignore "\\("))
(element_value_pair key: (_) @field)
[(formal_parameters) (inferred_parameters)] @parameters
(lambda_expression parameters: (identifier) @parameters)
[(method_declaration) (constructor_declaration) (lambda_expression)] @function

; Tests, and what they use.
((method_declaration (modifiers [(marker_annotation name: (_) @_name) (annotation name: (_) @_name)]) name: (_) @name) @hook
  (#match? @_name "(^|\\.)((Before|After)(Each|All|Class|Method)?|Parameters)$"))
((method_declaration name: (_) @name) @hook (#any-of? @name "setUp" "tearDown"))
[(constructor_declaration) (static_initializer)] @hook
((method_declaration (modifiers [(marker_annotation name: (_) @_name) (annotation name: (_) @_name)]) name: (_) @name) @test
  (#match? @_name "(Test|TestFactory|TestTemplate|^Theory|^Property)$") (#not-match? @_name "(Before|After)Test$"))
((method_declaration (modifiers "public") type: (void_type) name: (_) @name parameters: (_) @_none) @test (#match? @name "^test") (#eq? @_none "()"))
(method_declaration name: (_) @name) @definition
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name)] @definition @class
[(enum_declaration name: (_) @name) (record_declaration name: (_) @name)] @definition
(import_declaration (scoped_identifier scope: (_) @module)) @import
(import_declaration) @import
((field_declaration) @step (#match? @step "^@(Rule|ClassRule|RegisterExtension)\\b"))
([(local_variable_declaration . (modifiers)? . type: (_) . declarator: (variable_declarator name: (_) @target value: (_)) .)
  (field_declaration declarator: (variable_declarator name: (_) @target))] @binding
  (#not-match? @binding "^@(Rule|ClassRule|RegisterExtension)\\b"))
[(annotation) (marker_annotation)] @step
; This string names a method.
((annotation name: (_) @_name arguments: (_ [(string_literal (string_fragment) @interpolation) (_ (string_literal (string_fragment) @interpolation))]))
  (#match? @_name "(Method|Field)Source$"))

; Checks. JUnit 4 has an assertion's message first, and JUnit 5 last.
((method_invocation name: (_) @_name arguments: (argument_list . [(string_literal) (binary_expression)] @ignore . (_) @_next))
  (#match? @_name "^assert(True|False|Null|NotNull)$") (#match? @ignore "^\"") (#not-match? @_next "^\"|^\\(\\) *->"))
((method_invocation name: (_) @_name arguments: (argument_list . [(string_literal) (binary_expression)] @ignore . (_) . (_) @_third))
  (#match? @_name "^assert(That|(Not|Array)?(Equals|Same))$") (#match? @ignore "^\"")
  (#not-match? @_third "^\"|^\\(\\) *->|^String\\.format|^\\w+ \\+ \"|(?i:^\\w*(msg|message|description))"))
((expression_statement (method_invocation name: (_) @_name)) @plain (#eq? @_name "assertAll"))
((if_statement condition: (_) @check consequence: (_) @ignore) @plain
  (#match? @ignore "^\\{?\\s*((\\w+\\.)?fail\\(|throw new AssertionError)") (#set! unless))
((method_invocation name: (_) @_name arguments: (_) @ignore) @check (#eq? @_name "fail") (#set! fails))
((method_invocation) @check (#match? @check "^(\\w+\\.)*assertThat(ThrownBy|\\w*Exception\\w*)\\(") (#set! raises))
((method_invocation name: (_) @_name arguments: (argument_list . (_) . (_))) @check (#eq? @_name "assertThat") (#set! unknown))
((method_invocation) @check (#match? @check "^(Mockito\\.)?verify(No(More)?Interactions)?\\(") (#match? @check "\\)\\s*\\.|Interactions") (#set! unknown))
((method_invocation) @check
  (#match? @check "^(\\w+\\.)*assert(That|ThatCode|WithMessage|True|False|(Not)?(Equals|Same|Null)|(Array|Iterable)Equals|LinesMatch|InstanceOf|Throws|ThrowsExactly|DoesNotThrow)\\("))
(assert_statement) @check
(assert_statement ":" @ignore . (_) @ignore)
((annotation name: (_) @_name) @check @swallow.all (#eq? @_name "Test") (#match? @check "expected") (#set! raises))
((expression_statement (method_invocation name: (_) @_name)) @call (#match? @_name "^(assert|check|verify|expect)")
  (#not-match? @_name "^assert(That|All|True|False|(Not)?(Equals|Same|Null)|(Array|Iterable)Equals|LinesMatch|InstanceOf|Throws|ThrowsExactly|DoesNotThrow)$"))

; Cases.
[(array_initializer) (element_value_array_initializer)] @list
((method_invocation name: (_) @_name arguments: (_) @list) (#any-of? @_name "of" "asList") (#not-match? @list "^\\(\\s*new Object\\s*\\[\\]\\s*\\[\\]"))
(enhanced_for_statement name: (_) @target.loop value: (_) @table) @loop
[(for_statement) (while_statement) (do_statement)] @loop
((annotation name: (_) @_name arguments: (_) @table) (#match? @_name "ValueSource$"))
((return_statement (_) @table) (#match? @table "^(\\w*Stream\\.of|(List\\.of|(Arrays\\.)?asList)\\(\\s*(Arguments|arguments|new Object)|new Object\\s*\\[\\]\\s*\\[\\])"))
((annotation name: (_) @_name arguments: (_ [(string_literal) (element_value_array_initializer)] @rows)) (#match? @_name "CsvSource$"))
((annotation name: (_) @_name arguments: (_ (element_value_pair key: (_) @_key value: (_) @rows)))
  (#match? @_name "CsvSource$") (#any-of? @_key "value" "textBlock"))
((formal_parameter type: (_) @_type) @column.text (#any-of? @_type "String" "char"))

; What can keep a check from failing.
(if_statement alternative: (block) @step)
[(if_statement) (switch_rule) (switch_block_statement_group)] @step @condition
[(catch_clause) (finally_clause)] @step
(catch_clause) @handler
[(return_statement) (break_statement) (continue_statement)] @exit
([(marker_annotation) (annotation)] @skip (#match? @skip "^@([\\w.]+\\.)?(Disabled|Enabled|Ignore\\b|Retry|ExpectedToFail|Test\\(.*enabled *= *false)"))
((method_invocation name: (_) @_name) @skip (#match? @_name "^(assum(e[A-Z]\\w*|ingThat)|abort)$") (#match? @skip "^((\\w+\\.)*Assum\\w+\\.|assum|abort)"))
((try_statement (catch_clause) @_handler) @swallow
  (#match? @_handler "^catch\\s*\\([^)]*\\b(Assertion\\w*Error|Throwable|Error)\\b") (#not-match? @_handler "\\bthrow\\b|fail|assert"))
((method_invocation name: (_) @_name) @mock (#match? @_name "^mock(Static|Construction)$"))
