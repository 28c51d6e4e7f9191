[(block) (match_block)] @block
[(string_literal) (raw_string_literal)] @string
["," ";" "{" "}"] @layout
(inner_attribute_item) @preamble
(mod_item) @module

((attribute_item (attribute) @_attribute) @test.next
  (#match? @_attribute "^(\\w+::)*(test|bench|rstest|test_case|quickcheck|proptest)\\b|^cfg\\((all\\()?test\\b"))
((source_file (inner_attribute_item) @_attribute) @test (#match? @_attribute "cfg\\(test\\)"))

; These are evaluated by the compiler.
[(where_clause) (visibility_modifier)] @opaque
((function_item (function_modifiers "const")) @opaque)
[(const_item) (static_item) (const_block) (enum_item) (array_type) (type_arguments) (type_parameters) (macro_definition)
 (attribute_item) (inner_attribute_item)] @opaque
(array_expression length: (_) @opaque)

(function_item name: (_) @name body: (_) @body) @function
(closure_expression body: (block) @body) @function
((closure_expression body: (_) @body) @function (#set! wrap "{ $hit; $self }"))

(block [(expression_statement) (let_declaration) (_expression)] @statement)
((else_clause (if_expression) @statement) (#set! wrap "{ $hit; $self }"))
(match_arm value: (block) @marked) @statement
((match_arm value: (_) @marked) @statement (#set! wrap "{ $hit; $self }"))
; A marker would take this statement's attribute.
(block (attribute_item) @noise.next)

[(impl_item) (trait_item)] @members
((function_item name: (_) @definition) (#set! function))
[(struct_item name: (_) @definition) (enum_item name: (_) @definition) (trait_item name: (_) @definition)
 (const_item name: (_) @definition) (static_item name: (_) @definition) (type_item name: (_) @definition)
 (macro_definition name: (_) @definition)]
