; Values, and what picks them out. Inside a macro there are only tokens.
[(integer_literal) (float_literal)] @number
[(string_literal) (raw_string_literal) (char_literal)] @text
[(identifier) (self)] @variable
[(source_file) (block) (declaration_list)] @block
[(array_type) (attribute_item)] @ignored
(field_expression field: (integer_literal) @ignored)
((macro_invocation macro: (_) @_macro) @message (#any-of? @_macro "panic" "unreachable" "unimplemented" "todo" "bail"))
((call_expression function: (identifier) @_callee) @message (#eq? @_callee "Err"))
[(array_expression) (tuple_expression) (field_initializer_list)] @list
((token_tree) @list (#match? @list "^\\["))
(token_tree ["[" ","] . (token_tree) @list)
(field_initializer) @pair

(function_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
[(const_item name: (_) @name value: (_) @value) (static_item name: (_) @name value: (_) @value)] @binding
(let_declaration pattern: (identifier) @name value: (_) @value) @binding
((call_expression function: (field_expression value: (identifier) @name field: (_) @_method) arguments: (arguments . (_) @pattern (_)))
  @extension (#eq? @_method "insert"))
(call_expression function: [(identifier) @name (scoped_identifier name: (_) @name) (field_expression field: (_) @name)] arguments: (_) @arguments)
(macro_invocation macro: (identifier) @name (token_tree) @arguments)
(token_tree (identifier) @name . (token_tree) @arguments)

(binary_expression) @binary
((call_expression function: (field_expression value: (_) @left field: (_) @_method) arguments: (arguments . (_) @right))
  (#any-of? @_method "eq" "eq_ignore_ascii_case" "contains" "starts_with" "ends_with" "replace"))
(match_pattern . (_) @pattern)
(let_condition pattern: (_) @pattern)
((macro_invocation macro: (_) @_macro (token_tree) @pattern) (#eq? @_macro "matches"))
[(range_pattern) (range_expression) (token_tree)] @binary
((call_expression function: (field_expression field: (_) @_method)) @lookup (#any-of? @_method "get" "contains_key" "binary_search"))
(function_item body: (block . [(integer_literal) (float_literal) (string_literal)] @constant .))
((call_expression function: (field_expression value: (identifier) @step field: (_) @_method)) (#eq? @_method "fetch_add"))

; Rules.
((attribute_item (attribute) @_attribute) @test.next
  (#match? @_attribute "^([a-z_]+::)*(test|bench|rstest|test_case|quickcheck|proptest)($|\\()|^cfg\\((all\\()?test[,)]"))
((source_file (inner_attribute_item) @_attribute) @test (#eq? @_attribute "#![cfg(test)]"))
((macro_invocation) @test-run-detected (#match? @test-run-detected "^cfg!\\((not\\()?(doc)?test\\)"))
((block (attribute_item) @test-run-detected . [(let_declaration) (expression_statement (return_expression))])
  (#match? @test-run-detected "^#\\[cfg\\((not\\()?test\\)") (#set! if "computes"))
(((attribute_item) @test-run-detected . (function_item name: (_) @name)) (#eq? @test-run-detected "#[cfg(not(test))]") (#set! if "checked"))
((if_expression condition: (macro_invocation) @test-run-detected consequence: (_) @_body)
  (#eq? @test-run-detected "cfg!(debug_assertions)") (#match? @_body "return ") (#set! if "computes"))
((string_literal) @test-run-detected (#match? @test-run-detected "^\"(NEXTEST|RUST_TEST_|CARGO_TARGET_TMPDIR)[A-Z_]*\"$") (#set! near "env::var"))
((string_literal) @test-run-detected (#match? @test-run-detected "^\"/?deps/?\"$") (#set! near "current_exe"))
((call_expression) @test-run-detected (#match? @test-run-detected "^[a-z:]*current\\(\\)\\.name\\(\\)$") (#set! if "computes"))
((string_literal) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+\"$") (#set! if "names-tests") (#set! near "include_|fs::read|File::open"))
; Whether one that can still fail does so is left to the canary.
((macro_definition name: (_) @_name) @runner-shadowed (#any-of? @_name "assert" "assert_eq" "assert_ne")
  (#not-match? @runner-shadowed "::assert(_eq|_ne)?!|panic!") (#set! in "all"))
; A type that holds nothing is rightly equal to itself.
((impl_item trait: (_) @_trait body: (declaration_list (function_item body: (block . (boolean_literal) @_answer .)) @always-equal))
  (#match? @_trait "PartialEq") (#eq? @_answer "true") (#set! unless "struct [A-Za-z]+;|PhantomData"))
