[(source_file) (block) (declaration_list)] @block
[(string_literal) (raw_string_literal) (char_literal)] @string
[(visibility_modifier) (empty_statement) "->"] @ignore
(function_item return_type: (_) @ignore)
((macro_invocation) @ignore (#match? @ignore "^e?println!\\([^(]*\\)$"))
((function_item body: (block (call_expression) @ignore .)) (#eq? @ignore "Ok(())"))
((call_expression function: (field_expression field: (_) @_method) arguments: (arguments (string_literal) @ignore)) (#any-of? @_method "expect" "expect_err"))
(parameters) @parameters
(closure_parameters) @parameters
[(function_item) (closure_expression)] @function

; Tests, and what they use.
(attribute_item) @attribute
((attribute_item) @test.next @ignore (#match? @test.next "^#\\[(\\w+::)*(test|rstest|quickcheck|wasm_bindgen_test)\\b"))
((attribute_item) @test.next @row (#match? @row "^#\\[(case|test_case)\\b.*\\(") (#set! always))
((attribute_item) @test_only.next (#match? @test_only.next "^#\\[cfg\\((all\\()?test\\b"))
([(attribute_item) (inner_attribute_item)] @ignore (#match? @ignore "^#!?\\[(cfg\\(test\\)|(allow|warn|deny|expect|doc|track_caller|inline|macro_use|rustfmt|derive)\\b)"))
((attribute_item) @ignore (#match? @ignore "^#\\[cfg_attr\\(.*, *(\\w+::)*(\\w+_)?test\\)\\]$") (#not-match? @ignore "ignore|should_panic|cfg\\("))
(function_item name: (_) @name) @definition @documented
(mod_item name: (_) @name body: (_)) @suite @documented
[(struct_item name: (_) @name) (enum_item name: (_) @name) (type_item name: (_) @name) (macro_definition name: (_) @name)] @definition @documented
[(impl_item type: (type_identifier) @name) (impl_item type: (generic_type type: (_) @name)) (trait_item name: (_) @name)] @definition @class @documented
(use_declaration argument: [(scoped_identifier path: (_) @module) (scoped_use_list path: (_) @module)]) @import
[(use_declaration) (extern_crate_declaration) (mod_item !body)] @import
((use_declaration) @glob (#match? @glob "\\*") (#not-match? @glob "^use (super|crate)::\\*"))
([(let_declaration pattern: (_) @target) (const_item name: (_) @target) (static_item name: (_) @target)] @binding (#not-eq? @target "_"))
((line_comment) @doc.comment (#match? @doc.comment "^///") (#set! outer))
((block_comment) @doc.comment (#match? @doc.comment "^/\\*\\*") (#set! outer))
([(line_comment) (block_comment)] @doc.comment (#match? @doc.comment "^/[/*]!"))

; Checks. A macro among the items makes tests.
((macro_invocation macro: (_) @_macro) @check (#match? @_macro "^(\\w+::)?(debug_|prop_)?assert(_eq|_ne)?$"))
((if_expression condition: (_expression) @check consequence: (_) @ignore) @plain (#match? @ignore "^\\{\\s*panic!") (#set! unless))
((macro_invocation macro: (_) @_macro (token_tree) @ignore) @check (#any-of? @_macro "panic" "unreachable") (#set! fails))
((macro_rule right: (_) @check) (#match? @check "assert") (#set! body))
((attribute_item) @check @swallow.all (#match? @check "^#\\[should_panic") (#set! raises))
((macro_invocation macro: (_) @_macro) @call (#match? @_macro "assert_|^check"))
((expression_statement (call_expression function: (_) @_callee)) @call (#match? @_callee "^(\\w+::)*(assert|check|verify|expect)\\w*$"))
[(source_file [(macro_invocation) (expression_statement)] @call) (declaration_list [(macro_invocation) (expression_statement)] @call)]
([(source_file [(macro_invocation) (expression_statement)] @table) (declaration_list [(macro_invocation) (expression_statement)] @table)]
  (#not-match? @table "^[\\w:]+!\\(\\s*\\w+,"))

; Cases.
[(array_expression) (token_tree)] @list
(for_expression pattern: (_) @target.loop value: (_) @table) @loop
[(while_expression) (loop_expression)] @loop
((call_expression function: (field_expression value: (_) @table field: (_) @_method)) @loop (#eq? @_method "for_each"))

; What can keep a check from failing.
[(else_clause) (match_arm)] @step
[(if_expression) (match_arm)] @condition
[(return_expression) (break_expression) (continue_expression)] @exit
([(attribute_item) (inner_attribute_item)] @skip (#match? @skip "^#!?\\[(ignore|cfg\\(|cfg_attr\\(.*ignore)"))
((let_declaration) @swallow (#match? @swallow "^let _ =|^let _\\w* = [\\w:]*catch_unwind"))
