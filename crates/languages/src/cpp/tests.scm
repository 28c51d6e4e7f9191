[(translation_unit) (compound_statement) (declaration_list) (field_declaration_list) (namespace_definition) (linkage_specification)] @block
[(string_literal) (raw_string_literal) (char_literal)] @string
[(preproc_include) (using_declaration) (access_specifier) (storage_class_specifier) (type_qualifier)] @ignore
(namespace_definition name: (_) @ignore)
(declaration type: [(primitive_type) (placeholder_type_specifier)] @ignore declarator: (init_declarator))
((expression_statement) @log (#match? @log "^((std::)?(cout|cerr|f?printf|puts)|SCOPED_TRACE|INFO|CAPTURE)\\b"))
((binary_expression operator: "<<" @ignore right: (_) @ignore) @_whole (#match? @_whole "^((EXPECT|ASSERT)_|FAIL|ADD_FAILURE)"))
(parameter_list) @parameters
[(function_definition) (lambda_expression)] @function

; Tests, and what they use. A macro with a title and a block is parsed as an `if`.
((function_definition !type declarator: (function_declarator declarator: (_) @_macro parameters: (parameter_list . (_) @qualifier . (_) @name .))) @test
  (#match? @_macro "^(TYPED_)?TEST(_[FP])?$"))
((if_statement "if" @ignore condition: (condition_clause value: [(string_literal) @name @title
    (comma_expression left: (string_literal) @name @title)
    (comma_expression left: (identifier) right: [(string_literal) @name @title (comma_expression left: (string_literal) @name @title)])])) @test @function
  (#match? @test "^(TEMPLATE_)?(TEST_CASE|SCENARIO)"))
((if_statement "if" @ignore condition: (condition_clause value: (string_literal) @title)) @subtest
  (#match? @subtest "^(SECTION|SUBCASE|(AND_)?(GIVEN|WHEN|THEN))\\b"))
((comma_expression right: (string_literal) @skip) (#match? @skip "^\"(\\[[^\\]]*\\])*\\[(\\.|!hide|!mayfail|!shouldfail)"))
((comma_expression right: (string_literal) @ignore) (#match? @ignore "^\"(\\[[^.!\\]][^\\]]*\\])+\"$"))
((function_definition declarator: (function_declarator declarator: (identifier) @name)) @hook
  (#eq? @name "main") (#match? @hook "RUN_ALL_TESTS|Catch::Session"))
((function_definition declarator: (function_declarator declarator: (identifier) @name)) @test (#eq? @name "main"))
(function_definition type: (_) declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @definition
[(class_specifier name: (_) @name body: (_)) (struct_specifier name: (_) @name body: (_))] @definition @class
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name) (alias_declaration name: (_) @name)] @definition
(declaration declarator: (init_declarator declarator: [(identifier) @target (_ (identifier) @target)])) @binding

; Checks.
((call_expression function: (identifier) @_macro) @check (#match? @_macro "^(FAIL|FAIL_CHECK|ADD_FAILURE|TEST_FAIL\\w*)$") (#set! fails))
((call_expression function: (identifier) @_macro) @check (#match? @_macro "^(assert|(TEST_|STATIC_)?(EXPECT|ASSERT|CHECK|REQUIRE)(_\\w+)?|(ck|mu)_assert\\w*|assert_\\w+)$"))
((if_statement condition: (condition_clause value: (_) @check) consequence: (_) @ignore) @plain
  (#match? @plain "^if\\b") (#match? @ignore "^\\{?\\s*([^;{}]*(printf|puts|cerr|cout)[^;]*;\\s*)*(FAIL\\(|ADD_FAILURE\\(|(std::)?abort\\(|((std::)?exit\\(|return )(1|EXIT_FAILURE)\\b)") (#set! unless))
(static_assert_declaration) @check
((expression_statement (call_expression function: (identifier) @_callee)) @call (#match? @_callee "^([Aa]ssert|[Cc]heck|[Vv]erify|[Ee]xpect|test_)\\w*$"))

; Cases.
(initializer_list) @list
(for_range_loop declarator: (_) @target.loop right: (_) @table) @loop
[(for_statement) (while_statement)] @loop
((call_expression function: (_) @_callee arguments: (_) @list @table) (#match? @_callee "^((::)?testing::)?Values$|^GENERATE$"))

; What can keep a check from failing.
[(expression_statement) (if_statement) (else_clause) (catch_clause) (case_statement) (return_statement)] @step
((if_statement) @condition (#match? @condition "^if\\b"))
[(case_statement) (preproc_if) (preproc_ifdef)] @condition
(catch_clause) @handler
[(return_statement) (continue_statement) (goto_statement)] @exit
(if_statement (break_statement) @exit)
((call_expression function: (_) @_callee) @skip (#match? @_callee "^(GTEST_SKIP|SKIP|TEST_IGNORE\\w*)$"))
((call_expression function: (_) @_callee) @swallow (#eq? @_callee "CHECK_NOFAIL"))
((try_statement (catch_clause) @_handler) @swallow (#not-match? @_handler "throw|FAIL|EXPECT|ASSERT|CHECK|REQUIRE|assert|return"))
