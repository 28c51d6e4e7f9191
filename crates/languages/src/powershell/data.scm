(hash_literal_expression) @record
(hash_entry (key_expression) @key (pipeline) @value) @pair
[(statement_list) (array_literal_expression ",")] @list
(string_literal) @string
((variable) @string (#match? @string "(?i)^.false$") (#set! text "false"))
