[(program) (statement_block)] @block
(string) @string
["," ";" "{" "}"] @layout
(return_statement (parenthesized_expression ["(" ")"] @layout))
(variable_declarator value: (parenthesized_expression ["(" ")"] @layout))
(formal_parameters ["(" ")"] @layout)
(expression_statement . (string) .) @preamble @noise

[(function_declaration name: (_) @name body: (_) @body) (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name body: (_) @body)] @function
((variable_declarator name: (_) @name value: (arrow_function body: (expression) @body) @function) (#set! wrap "($hit, $self)"))
((pair key: (_) @name value: (arrow_function body: (expression) @body) @function) (#set! wrap "($hit, $self)"))
((arrow_function body: (expression) @body) @function (#set! wrap "($hit, $self)"))
(variable_declarator name: (_) @name value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)] @function)
(pair key: (_) @name value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)] @function)
(assignment_expression left: (member_expression property: (_) @name)
  right: [(arrow_function body: (statement_block) @body) (function_expression body: (_) @body)] @function)
[(arrow_function body: (_) @body) (function_expression body: (_) @body) (generator_function body: (_) @body)] @function

; A body without braces gets them, or the marker would take its place.
([(if_statement consequence: (_) @statement) (else_clause (statement) @statement) (for_statement body: (_) @statement)
  (for_in_statement body: (_) @statement) (while_statement body: (_) @statement) (do_statement body: (_) @statement)]
  (#not-match? @statement "^\\{") (#set! wrap "{ $hit; $self }"))
([(program (statement) @statement) (statement_block (statement) @statement) (switch_case body: (_) @statement)
  (switch_default body: (_) @statement)]
  (#not-match? @statement "^(\\{|;|try\\b|(export +(default +)?)?(async +)?function\\b)"))

((if_statement condition: (_) @_condition) @test (#match? @_condition "import\\.meta\\.vitest"))
(expression_statement (call_expression arguments: (arguments . [(string) (template_string)] [(arrow_function) (function_expression)]))) @scope

(class_body) @members
([(function_declaration name: (_) @definition) (generator_function_declaration name: (_) @definition)
  (variable_declarator name: (identifier) @definition value: [(arrow_function) (function_expression)])]
  (#set! function))
((class_body (method_definition name: (_) @definition)) (#not-eq? @definition "constructor") (#set! function))
((assignment_expression left: (member_expression object: (_) @_owner property: (_) @definition) right: [(arrow_function) (function_expression)])
  (#match? @_owner "exports$|prototype$") (#set! function))
([(assignment_expression left: (member_expression object: (_) @_owner property: (_) @definition)
    right: [(string) (number) (regex) (array) (object)])
  (assignment_expression left: (_) @_owner right: (object (pair key: (_) @definition value: [(string) (number) (regex) (array) (object)])))]
  (#match? @_owner "exports$"))
((variable_declarator name: (identifier) @definition) @_declarator (#not-match? @_declarator "= *require\\("))
