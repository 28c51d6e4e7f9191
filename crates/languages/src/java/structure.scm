[(block) (constructor_body)] @block
[(string_literal) (character_literal)] @string
["," ";" "{" "}"] @layout
(explicit_constructor_invocation) @preamble

[(method_declaration name: (_) @name body: (_) @body) (constructor_declaration body: (_) @body)
 (compact_constructor_declaration body: (_) @body) (lambda_expression body: (block) @body)] @function
([(block (_) @statement) (constructor_body (_) @statement) (switch_block_statement_group (_) @statement)]
  (#not-match? @statement "^(/[/*]|\\{|case\\b|default\\b|(this|super)\\s*\\()"))
([(if_statement consequence: (_) @statement) (if_statement alternative: (_) @statement) (while_statement body: (_) @statement)
  (for_statement body: (_) @statement) (enhanced_for_statement body: (_) @statement) (switch_rule (throw_statement) @statement)]
  (#not-match? @statement "^\\{") (#set! wrap "{ $hit; $self }"))

; These are evaluated by the compiler.
[(annotation) (marker_annotation) (switch_label) (annotation_type_declaration)] @opaque

[(class_body) (interface_body) (enum_body)] @members
((method_declaration name: (_) @definition) (#set! function))
[(class_declaration name: (_) @definition) (interface_declaration name: (_) @definition) (enum_declaration name: (_) @definition)
 (record_declaration name: (_) @definition) (field_declaration declarator: (variable_declarator name: (_) @definition))]
