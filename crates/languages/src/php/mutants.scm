; A function that must return an object has no stub, since any value would only be a TypeError.
([(function_definition name: (_) @_name !return_type) (method_declaration name: (_) @_name !return_type)] @stub
  (#not-eq? @_name "__construct") (#set! to "{ return; }") (#set! wrap "if ($on) return; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#eq? @_type "void")
  (#set! to "{ return; }") (#set! wrap "if ($on) return; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#match? @_type "^\\?|\\b(null|mixed)\\b")
  (#set! to "{ return null; }") (#set! wrap "if ($on) return null; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#any-of? @_type "int" "float")
  (#set! to "{ return 0; }") (#set! wrap "if ($on) return 0; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#eq? @_type "string")
  (#set! to "{ return ''; }") (#set! wrap "if ($on) return ''; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#eq? @_type "bool")
  (#set! to "{ return false; }") (#set! wrap "if ($on) return false; "))
([(function_definition return_type: (_) @_type) (method_declaration return_type: (_) @_type)] @stub (#any-of? @_type "array" "iterable")
  (#set! to "{ return []; }") (#set! wrap "if ($on) return []; "))

([(binary_expression) (integer) (float) (boolean) (string) (encapsed_string)] @switch (#set! wrap "($on ? ($copy) : ($self))"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((binary_expression operator: _ @mutate) (#set! swap "&& to ||, === to !==, !== to ===, == to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if_statement condition: (parenthesized_expression (expression) @mutate))
  (else_if_clause condition: (parenthesized_expression (expression) @mutate))
  (while_statement condition: (parenthesized_expression (expression) @mutate)) (conditional_expression condition: (_) @mutate body: (_))]
  (#set! negate "!") (#set! wrap "($on xor ($self))"))
((binary_expression operator: _ @mutate) (#set! swap "+ to -, - to +, * to /, / to *"))

((expression_statement [(function_call_expression) (member_call_expression) (scoped_call_expression) (augmented_assignment_expression)
  (update_expression)] @mutate) (#set! to "") (#set! wrap "$on || ($self)"))

((boolean) @mutate (#set! swap "true to false, false to true"))
[(integer) (float)] @mutate
(return_statement [(string) (encapsed_string)] @mutate)
; A string with a space in it is taken for a message.
([(assignment_expression right: [(string) (encapsed_string)] @mutate) (array_element_initializer [(string) (encapsed_string)] @mutate .)
  (conditional_expression (string) @mutate) (match_conditional_expression return_expression: (string) @mutate)]
  (#not-match? @mutate "\\s"))

((compound_statement (expression_statement [(assignment_expression left: [(member_access_expression) (subscript_expression)])
  (throw_expression)]) @mutate) (#set! to "") (#set! wrap "if (!$on) { $self }"))

((compound_statement (expression_statement) @restore) (#set! wrap "if ($on) { $copy } $self"))
