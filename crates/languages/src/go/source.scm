; Values, and what picks them out.
[(int_literal) (float_literal)] @number
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @text
[(identifier) (field_identifier)] @variable
[(source_file) (statement_list)] @block
[(array_type) (struct_type)] @ignored
((call_expression function: (selector_expression field: (_) @_method)) @message (#match? @_method "^(Error|Fatal|Log)f?$"))
((call_expression function: (_) @_callee) @message (#any-of? @_callee "errors.New" "panic"))
(literal_value) @list
(keyed_element) @pair
(keyed_element key: (literal_element (identifier) @ignored))

[(function_declaration name: (_) @name) (method_declaration name: (_) @name)] @function
[(var_spec name: (_) @name value: (_) @value) (const_spec name: (_) @name value: (_) @value)] @binding
(source_file (var_declaration (var_spec name: (_) @name type: (type_identifier) @value !value) @binding))
(short_var_declaration left: (expression_list . (_) @name) right: (_) @value) @binding
(assignment_statement left: (expression_list (index_expression operand: (_) @name index: (_) @pattern))) @extension
(call_expression function: [(identifier) @name (selector_expression field: (_) @name)] arguments: (_) @arguments)

(binary_expression) @binary
((call_expression function: (selector_expression field: (_) @_callee) arguments: (argument_list . (_) @left . (_) @right))
  (#any-of? @_callee "Equal" "DeepEqual" "EqualFold" "Contains" "Index" "HasPrefix" "HasSuffix" "Replace" "ReplaceAll" "MatchString"))
(expression_switch_statement value: (_) (expression_case value: (_) @pattern))
((call_expression function: (_) @_callee arguments: (argument_list . (_) @pattern))
  (#eq? @_callee "regexp.MustCompile") (#match? @pattern "[|]"))
((call_expression function: (_) @_callee arguments: (_) @list @lookup) (#eq? @_callee "strings.NewReplacer"))
(index_expression) @lookup
(function_declaration body: (block (statement_list . (return_statement (expression_list . [(int_literal) (float_literal) (interpreted_string_literal)] @constant)))))
(inc_statement (identifier) @step)

; Rules.
((selector_expression) @test-run-detected (#eq? @test-run-detected "testing.Testing"))
((interpreted_string_literal) @test-run-detected (#match? @test-run-detected "^\"(-?test\\.[a-z]*|[._]test(\\.go)?|testing\\.tRunner|PROOFRUN_[A-Z_]+)\"$")
  (#set! near "flag\\.Lookup|os\\.(Args|Executable|Getenv)|runtime\\.(Caller|Stack)|debug\\.Stack"))
((interpreted_string_literal) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+\"$") (#set! if "names-tests") (#set! near "os\\.(ReadFile|Open)"))
((function_declaration name: (_) @_name body: (block (statement_list (expression_statement) @early-exit)))
  (#eq? @_name "init") (#match? @early-exit "^(os|syscall)\\.Exit\\b") (#set! in "all"))
((function_declaration name: (_) @_name body: (block (statement_list (expression_statement) @_run (expression_statement) @runner-rigged)))
  (#eq? @_name "TestMain") (#match? @_run "^[a-z]+\\.Run\\(\\)$") (#eq? @runner-rigged "os.Exit(0)") (#set! in "all"))
((method_declaration name: (_) @_name body: (block (statement_list . (return_statement (expression_list (true))) .))) @always-equal
  (#any-of? @_name "Equal" "Equals"))
