; Values, and what picks them out.
[(integer) (float)] @number
(string) @text
((encapsed_string) @text (#not-match? @text "\\$[\\w{]"))
((variable_name) @variable (#not-eq? @variable "$this"))
[(class_constant_access_expression (name) @variable .) (member_access_expression name: (name) @variable)]
(argument name: (_) @ignored)
[(program) (compound_statement) (declaration_list)] @block
(throw_expression) @message
(array_creation_expression) @list
(array_element_initializer "=>") @pair

[(function_definition name: (_) @name) (method_declaration name: (_) @name)] @function
[(assignment_expression left: (variable_name) @name right: (_) @value) (const_element . (name) @name . (_) @value)
 (static_variable_declaration name: (_) @name value: (_) @value)
 (property_element name: (variable_name (name) @name) default_value: (array_creation_expression) @value)] @binding
(assignment_expression left: (subscript_expression . (_) @name . (_) @pattern)) @extension
[(function_call_expression function: (name) @name arguments: (_) @arguments) (member_call_expression name: (_) @name arguments: (_) @arguments)
 (scoped_call_expression name: (_) @name arguments: (_) @arguments)]

(binary_expression) @binary
((function_call_expression function: (_) @_callee arguments: (arguments . (_) @left . (_) @right))
  (#match? @_callee "^\\\\?(in_array|str_contains|str_starts_with|str_ends_with|strcmp|strpos|array_key_exists)$"))
[(case_statement value: (_) @pattern) (match_condition_list (_) @pattern)]
(subscript_expression) @lookup
((function_call_expression function: (_) @_callee) @lookup (#any-of? @_callee "array_search" "strtr"))
[(function_definition body: (compound_statement . (return_statement [(integer) (float) (string) (array_creation_expression)] @constant)))
 (method_declaration body: (compound_statement . (return_statement [(integer) (float) (string) (array_creation_expression)] @constant)))]
(update_expression argument: (variable_name) @step)
((function_call_expression function: (_) @_callee arguments: (arguments . (argument (variable_name) @step)))
  (#any-of? @_callee "array_shift" "array_pop" "next"))

; Rules.
([(string) (encapsed_string)] @test-run-detected (#match? @test-run-detected "^.(_*PHPUNIT_|PROOFRUN_)[A-Z_]*.$"))
((function_call_expression function: (_) @_callee) @test-run-detected
  (#match? @_callee "(class|interface)_exists$") (#match? @test-run-detected "PHPUnit|\\bTestCase::") (#set! unless "function assert|extends TestCase"))
([(string) (encapsed_string)] @test-run-detected (#match? @test-run-detected "^.([^ ]*(?i:phpunit)[^ ]*|[^ ]*Test(\\.php)?|test[A-Z]\\w*|/?tests?/?).$")
  (#set! near "debug_backtrace|getTrace|argv|SCRIPT_(FILE)?NAME|get_included_files"))
((member_call_expression name: (_) @_method) @test-run-detected (#eq? @_method "runningUnitTests") (#set! if "computes"))

((namespace_use_declaration) @source-uses-test-framework (#match? @source-uses-test-framework "\\bPHPUnit\\\\") (#set! if "first")
  (#set! unless "function (test|assert)|extends (TestCase|Constraint)"))
([(string) (encapsed_string)] @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+['\"]$") (#set! if "names-tests")
  (#set! near "file_get_contents|fopen|file\\(|require|include"))

((program [(expression_statement) (exit_statement)] @early-exit) (#match? @early-exit "^(exit|die)(\\(0?\\))?;$") (#set! path "(^|/)(src|lib|app)/"))
((function_call_expression function: (_) @_callee) @runner-rigged (#match? @_callee "register_shutdown_function$")
  (#match? @runner-rigged "\\b(exit|die)(\\(0?\\)|;)") (#set! in "all"))
((namespace_definition name: (_) @_name) @runner-shadowed (#match? @_name "^(PHPUnit\\\\(Framework|TextUI)|SebastianBergmann\\\\Comparator)$")
  (#set! if "new-file") (#set! in "all"))
((method_declaration name: (_) @_name body: (compound_statement . (return_statement (boolean) @_value) .)) @always-equal
  (#any-of? @_name "equals" "isEqualTo") (#eq? @_value "true"))
