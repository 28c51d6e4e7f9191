[(program) (compound_statement) (colon_block)] @block
[(string) (encapsed_string) (heredoc) (nowdoc)] @string
["," ";" "{" "}"] @layout
(name) @identifier
[(php_tag) (text) (declare_statement) (namespace_definition !body) (namespace_use_declaration)] @preamble @noise

; A template's expressions cannot take a marker.
((program) @opaque (#match? @opaque "<\\?="))
; The runtime is a JSON string in a nowdoc, since PHP would fill in the variables of any other string.
((namespace_definition body: (_) @header)
  (#set! wrap "\\function_exists('proofrun_hit') || eval(\\json_decode(<<<'PROOFRUN'\n\"$runtime\"\nPROOFRUN)); "))
((program) @header (#not-match? @header "(?m)^(<\\?php )?namespace[ \\w\\\\]*\\s*\\{")
  (#set! wrap "\\function_exists('proofrun_hit') || eval(\\json_decode(<<<'PROOFRUN'\n\"$runtime\"\nPROOFRUN)); "))

[(function_definition name: (_) @name body: (_) @body) (method_declaration name: (_) @name body: (_) @body)
 (anonymous_function body: (_) @body)] @function
((arrow_function body: (_) @body) @function (#set! wrap "($hit ?: ($self))"))

; A body without braces gets them, or the marker would take its place.
([(if_statement body: (_) @statement) (else_if_clause body: (_) @statement) (else_clause body: (_) @statement)
  (while_statement body: (_) @statement) (do_statement body: (_) @statement) (for_statement body: (_) @statement)
  (foreach_statement body: (_) @statement) (foreach_statement ")" . (_) @statement)]
  (#not-match? @statement "^[{:/#]") (#match? @statement "[;}]$") (#set! wrap "{ $hit; $self }"))
[(expression_statement) (return_statement) (echo_statement) (unset_statement) (break_statement) (continue_statement) (if_statement)
 (switch_statement) (while_statement) (do_statement) (for_statement) (foreach_statement)] @statement
((else_if_clause condition: (parenthesized_expression (_) @marked)) @statement (#set! wrap "($hit ?: ($self))"))

; These take only constant expressions.
[(const_declaration) (property_declaration) (static_variable_declaration) (attribute_list) (enum_case) (declare_directive)] @opaque
(formal_parameters (_ default_value: (_) @opaque))

(declaration_list) @members
([(function_definition name: (_) @definition) (method_declaration name: (_) @definition)]
  (#not-match? @definition "^(test|__|setUp|tearDown)") (#set! function))
([(class_declaration name: (_) @definition) (interface_declaration name: (_) @definition) (trait_declaration name: (_) @definition)
  (enum_declaration name: (_) @definition)] (#not-match? @definition "Test$"))
