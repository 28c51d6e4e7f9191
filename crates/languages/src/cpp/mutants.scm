((function_definition type: (_) @_type declarator: (function_declarator)) @stub (#eq? @_type "void")
  (#set! to "{}") (#set! wrap "if $on { return; } "))
((function_definition type: (_) @_type declarator: (function_declarator)) @stub (#eq? @_type "bool")
  (#set! to "{ return false; }") (#set! wrap "if $on { return false; } "))
((function_definition type: (_) @_type declarator: (function_declarator)) @stub
  (#match? @_type "^(std::)?(u?int\\d*(_t)?|s?size_t|char|float|double|(unsigned|signed|long|short)\\b.*)$")
  (#set! to "{ return 0; }") (#set! wrap "if $on { return 0; } "))
((function_definition type: (_) @_type declarator: (function_declarator)) @stub
  (#match? @_type "^std::(string(_view)?$|(vector|optional|(unordered_)?(map|set)|list|deque|(unique|shared)_ptr)<)")
  (#set! to "{ return {}; }") (#set! wrap "if $on { return {}; } "))
((function_definition declarator: (pointer_declarator)) @stub (#set! to "{ return NULL; }") (#set! wrap "if $on { return 0; } "))

([(binary_expression) (number_literal) (true) (false)] @switch (#set! wrap "($on ? ($copy) : ($self))"))
((return_statement (string_literal)) @switch (#set! wrap "{ if $on { $copy } $self }"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((binary_expression operator: _ @mutate) (#set! swap "&& to ||, == to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if_statement condition: (condition_clause value: (expression) @mutate)) (conditional_expression condition: (_) @mutate)]
  (#set! negate "!") (#set! wrap "($on != !!($self))"))
; Strings, pointers and iterators lack the other operator.
((binary_expression operator: _ @mutate) @_whole (#not-match? @_whole "\"|'|begin\\(|end\\(|str|ptr|sizeof")
  (#set! swap "+ to -, - to +, * to +, / to *"))

((expression_statement [(call_expression) (update_expression) (assignment_expression operator: ["+=" "-=" "*=" "|="])]) @mutate
  (#set! to "") (#set! wrap "{ if (!$on) { $self } }"))

([(true) (false)] @mutate (#set! swap "true to false, false to true"))
(number_literal) @mutate
; A string with a space in it is taken for a message.
((return_statement (string_literal) @mutate) (#match? @mutate "^\"\\S+\"$"))
((binary_expression operator: _ @mutate) (#set! swap "|| to &&"))
((expression_statement (assignment_expression left: [(field_expression) (subscript_expression) (pointer_expression)])) @mutate
  (#set! to "") (#set! wrap "{ if (!$on) { $self } }"))

((compound_statement (expression_statement [(call_expression) (update_expression) (assignment_expression)]) @restore)
  (#set! wrap "if $on { $copy } $self"))
