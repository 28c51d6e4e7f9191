((method_declaration type: (void_type)) @stub (#set! to "{ return; }") (#set! wrap "if $on { return; } "))
((method_declaration type: (boolean_type)) @stub (#set! to "{ return false; }") (#set! wrap "if $on { return false; } "))
((method_declaration type: [(integral_type) (floating_point_type)]) @stub (#set! to "{ return 0; }") (#set! wrap "if $on { return 0; } "))
((method_declaration type: (_) @_type) @stub (#eq? @_type "String") (#set! to "{ return \"\"; }") (#set! wrap "if $on { return \"\"; } "))
((method_declaration) @stub (#set! to "{ return null; }") (#set! wrap "if $on { return null; } "))

([(binary_expression) (decimal_integer_literal) (decimal_floating_point_literal) (true) (false) (string_literal)] @switch
  (#set! wrap "($on ? ($copy) : ($self))"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((binary_expression operator: "&&" @mutate) @_whole (#not-match? @_whole "instanceof| = ") (#set! to "||"))
((binary_expression operator: _ @mutate) (#set! swap "== to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if_statement condition: (parenthesized_expression (_) @mutate)) (ternary_expression condition: (_) @mutate)]
  (#not-match? @mutate "instanceof +[\\w.<>?\\[\\]]+ +\\w") (#set! negate "!") (#set! wrap "($on != ($self))"))
((binary_expression operator: _ @mutate) (#set! swap "- to +, * to /, / to *, % to *"))
; Without a number beside it, `+` may join strings.
((binary_expression operator: "+" @mutate right: [(decimal_integer_literal) (decimal_floating_point_literal)]) @_whole
  (#not-match? @_whole "\"") (#set! to "-"))

((block (expression_statement [(method_invocation) (update_expression) (assignment_expression operator: ["+=" "-=" "*=" "|="])]) @mutate)
  (#set! to "") (#set! wrap "if (!$on) { $self }"))

([(true) (false)] @mutate (#set! swap "true to false, false to true"))
[(decimal_integer_literal) (decimal_floating_point_literal)] @mutate
; A string with a space in it is taken for a message.
([(return_statement (string_literal) @mutate) (variable_declarator value: (string_literal) @mutate)
  (ternary_expression (string_literal) @mutate)] (#not-match? @mutate "\\s"))

; A variable, or a field in a constructor, may have to be assigned.
((method_declaration body: (block (expression_statement (assignment_expression left: [(field_access) (array_access)])) @mutate))
  (#set! to "") (#set! wrap "if (!$on) { $self }"))

((block (expression_statement) @restore) (#set! wrap "if $on { $copy } $self"))
