(compound_statement) @block
[(string_literal) (raw_string_literal) (char_literal)] @string
["," ";" "{" "}"] @layout
((translation_unit) @header
  (#set! wrap "PROOFRUN_EXTERN void proofrun_hit_$first(int); PROOFRUN_EXTERN int proofrun_mutant_$first(void);\n$self"))

((function_definition !type declarator: (_) @_head) @test (#match? @_head "^(TYPED_)?TEST(_[FP])?\\s*\\("))
((if_statement) @test (#match? @test "^(TEST_CASE|SCENARIO)"))
; These are evaluated by the compiler.
([(function_definition (type_qualifier) @_word) (declaration (type_qualifier) @_word)] @opaque (#match? @_word "^const(expr|eval|init)$"))
[(static_assert_declaration) (template_argument_list) (template_parameter_list) (enum_specifier) (parameter_list)
 (preproc_def) (preproc_function_def) (preproc_call) (requires_clause) (concept_definition) (decltype)] @opaque
[(array_declarator size: (_) @opaque) (case_statement value: (_) @opaque) (preproc_if condition: (_) @opaque) (preproc_elif condition: (_) @opaque)]

(function_definition
  declarator: [(function_declarator declarator: [(identifier) @name (field_identifier) @name (qualified_identifier name: (_) @name)])
    (_ (function_declarator declarator: [(identifier) @name (field_identifier) @name (qualified_identifier name: (_) @name)]))]
  body: (compound_statement) @body) @function
[(function_definition body: (compound_statement) @body) (lambda_expression body: (_) @body)] @function
([(if_statement consequence: (_) @statement) (else_clause (statement) @statement) (for_statement body: (_) @statement)
  (for_range_loop body: (_) @statement) (while_statement body: (_) @statement) (do_statement body: (_) @statement)]
  (#not-match? @statement "^\\{") (#set! wrap "{ $hit; $self }"))
((compound_statement [(statement) (declaration)] @statement) (#not-match? @statement "^(\\{|case\\b|default\\b|\\[\\[|;)"))
((case_statement [(expression_statement) (declaration) (return_statement) (if_statement) (throw_statement) (for_statement)
  (for_range_loop) (while_statement) (switch_statement)] @statement) (#not-match? @statement "^(\\[\\[|;)"))

(field_declaration_list) @members
((function_definition type: (_) declarator: (function_declarator declarator: [(identifier) (field_identifier)] @definition))
  (#not-eq? @definition "main") (#set! function))
((function_definition declarator: (function_declarator declarator: (qualified_identifier name: (identifier) @definition))) (#set! function))
[(class_specifier name: (_) @definition body: (_)) (struct_specifier name: (_) @definition body: (_))]
