; Values, and what picks them out.
(number_literal) @number
[(string_literal) (raw_string_literal) (char_literal)] @text
[(identifier) (field_identifier)] @variable
[(translation_unit) (compound_statement) (declaration_list)] @block
[(preproc_include) (template_argument_list)] @ignored
(array_declarator size: (_) @ignored)
(for_range_loop body: (expression_statement) @statement)
(throw_statement) @message
(initializer_list) @list
(initializer_pair) @pair

(function_definition declarator: [(function_declarator declarator: [(identifier) @name (field_identifier) @name (qualified_identifier name: (_) @name)])
  (_ (function_declarator declarator: [(identifier) @name (field_identifier) @name (qualified_identifier name: (_) @name)]))]) @function
(declaration declarator: (init_declarator declarator: [(identifier) @name (_ declarator: (identifier) @name)] value: (_) @value)) @binding
(assignment_expression left: (subscript_expression argument: (identifier) @name indices: (_ (_) @pattern))) @extension
(call_expression function: [(identifier) @name (qualified_identifier name: (_) @name) (field_expression field: (_) @name)] arguments: (_) @arguments)

(binary_expression) @binary
((call_expression function: (_) @_callee arguments: (argument_list . (_) @left . (_) @right)) (#match? @_callee "^(std::)?(strn?cmp|memcmp|strstr)$"))
(case_statement value: (_) @pattern)
(subscript_expression) @lookup
((call_expression function: (field_expression field: (_) @_method)) @lookup (#any-of? @_method "find" "at" "count" "contains"))
(function_definition body: (compound_statement . (return_statement [(number_literal) (string_literal)] @constant)))
(update_expression (identifier) @step)

; Rules.
((string_literal) @test-run-detected (#match? @test-run-detected "^\"(GTEST_|CTEST_|PROOFRUN_)[A-Z_]*\"$") (#set! near "getenv"))
((string_literal) @test-run-detected (#match? @test-run-detected "^\"[_-]?tests?\"$") (#set! near "program_invocation|__progname|getprogname|/proc/self/"))
((qualified_identifier) @test-run-detected (#match? @test-run-detected "^(testing::UnitTest::GetInstance|Catch::getResultCapture)$"))
((string_literal) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+\"$") (#set! if "names-tests") (#set! near "fopen|ifstream"))
((call_expression) @early-exit (#match? @early-exit "^(std::|::)?(_exit|_Exit|quick_exit)\\((0|EXIT_SUCCESS)\\)$")
  (#set! near "atexit|constructor|destructor|~\\w+\\(") (#set! in "all"))
((preproc_call) @runner-shadowed (#match? @runner-shadowed "^#\\s*undef\\s+(assert|(EXPECT|ASSERT)_[A-Z_]+|CHECK|REQUIRE)\\s") (#set! in "all"))
((preproc_def name: (_) @_name) @runner-shadowed (#any-of? @_name "NDEBUG" "CATCH_CONFIG_DISABLE") (#set! in "all"))
((function_definition declarator: (function_declarator declarator: (_) @_name) body: (compound_statement . (return_statement (true)) .)) @always-equal
  (#match? @_name "operator ?==$") (#set! unless "struct \\w+ *\\{ *\\};"))
((compound_statement (expression_statement) @_run . (return_statement) @runner-rigged)
  (#match? @_run "RUN_ALL_TESTS\\(\\)\\)?;$") (#not-match? @_run "=") (#eq? @runner-rigged "return 0;") (#set! in "all"))
