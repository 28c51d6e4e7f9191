((function_item !return_type) @stub (#set! to "{}") (#set! wrap "if $on { return; } "))
((function_item return_type: (_) @_type) @stub (#eq? @_type "bool") (#set! to "{ false }") (#set! wrap "if $on { return false; } "))
((function_item return_type: (_) @_type) @stub (#match? @_type "^[iu](\\d+|size)$")
  (#set! to "{ 0 }") (#set! wrap "if $on { return 0; } "))
((function_item return_type: (_) @_type) @stub (#match? @_type "^Option<")
  (#set! to "{ None }") (#set! wrap "if $on { return None; } "))
((function_item return_type: (_) @_type) @stub (#match? @_type "^(\\w+::)*Result<\\(\\)[,>]")
  (#set! to "{ Ok(()) }") (#set! wrap "if $on { return Ok(()); } "))
((function_item return_type: (_) @_type) @stub
  (#match? @_type "^(f32|f64|String|PathBuf|&('\\w+ )?str|&('\\w+ )?\\[[^;]*\\]|Cow<('\\w+, *)?str>|(Vec|VecDeque|BTreeMap|BTreeSet)<.*)$")
  (#set! to "{ Default::default() }") (#set! wrap "if $on { return Default::default(); } "))
((function_item return_type: (_) @_type) @stub
  (#match? @_type "^(\\w+::)*Result<(bool|[iuf](\\d+|size)|String|Option<|Vec<)[^\\w]?")
  (#not-match? @_type "Result<(bool|String)\\w")
  (#set! to "{ Ok(Default::default()) }") (#set! wrap "if $on { return Ok(Default::default()); } "))

; At the start of a block, `unsafe { a } == b` would be two statements.
((binary_expression) @switch
  (#set! wrap "$upproofrun_$first::group(if $on { $upproofrun_$first::group($copy) } else { $upproofrun_$first::group($self) })"))
([(integer_literal) (float_literal) (boolean_literal) (string_literal)] @switch
  (#set! wrap "$upproofrun_$first::group(if $on { $copy } else { $self })"))

((binary_expression operator: _ @mutate) (#set! boundary) (#set! swap "< to <=, <= to <, > to >=, >= to >"))
((binary_expression operator: _ @mutate) (#set! swap "&& to ||, == to !=, != to ==, < to >=, <= to >, > to <=, >= to <"))
([(if_expression condition: (_expression) @mutate) (while_expression condition: (_expression) @mutate)
  (match_pattern condition: (_expression) @mutate)]
  (#set! negate "!") (#set! wrap "$on != $upproofrun_$first::group::<bool>($self)"))
; Only between plain variables. Text, times and constants may have no such operator, or overflow as they are compiled.
((binary_expression left: [(identifier) (field_expression) (binary_expression) (parenthesized_expression)] operator: _ @mutate
   right: [(identifier) (field_expression) (binary_expression) (parenthesized_expression)]) @_whole
  (#not-match? @_whole "[A-Z&\"]|now|time|start|deadline|since|last")
  (#set! swap "+ to -, - to +, * to /, / to *, || to &&"))

((unary_expression "!" (call_expression function: (field_expression field: (_) @_method))) @mutate
  (#match? @_method "^(is_|has_|contains)") (#set! negate "!") (#set! wrap "$upproofrun_$first::group($on != ($self))"))

((expression_statement [(call_expression) (try_expression) (await_expression) (compound_assignment_expr)]) @mutate
  (#set! to "") (#set! wrap "if !$on { $self }"))

((boolean_literal) @mutate (#set! swap "true to false, false to true"))
[(integer_literal) (float_literal)] @mutate
; A string with a space in it is taken for a message.
([(block (string_literal) @mutate) (return_expression (string_literal) @mutate) (match_arm value: (string_literal) @mutate)
  (let_declaration value: (string_literal) @mutate) (field_initializer value: (string_literal) @mutate)
  (array_expression (string_literal) @mutate) (tuple_expression (string_literal) @mutate)
  (field_expression value: (string_literal) @mutate) (token_tree (string_literal) @mutate)]
  (#match? @mutate "^\"[^\\s{]*$"))
((binary_expression operator: _ @mutate) (#set! swap "|| to &&"))

((expression_statement (assignment_expression left: [(field_expression) (index_expression) (unary_expression)])) @mutate
  (#set! to "") (#set! wrap "if !$on { $self }"))

((expression_statement [(call_expression) (compound_assignment_expr)]) @restore (#set! wrap "if $on { $copy } $self"))
