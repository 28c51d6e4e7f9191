[(program (statement_list) @block) (script_block_body (statement_list) @block) (statement_block (statement_list) @block)]
(string_literal) @string
[(param_block) (empty_statement)] @ignore
[(script_block_expression) (function_statement)] @function

((command command_name: (_) @_command) @hook (#match? @_command "(?i)^(before|after)(each|all|discovery)$"))
((command command_name: (_) @_command command_elements: (command_elements (array_literal_expression (unary_expression (string_literal) @name @title))) @table) @test
  (#match? @_command "(?i)^it$"))
((command command_name: (_) @_command command_elements: (command_elements (array_literal_expression (unary_expression (string_literal) @name @title))) @table) @suite
  (#match? @_command "(?i)^(describe|context)$"))
(function_statement (function_name) @name) @definition
((pipeline) @import @glob (#match? @import "(?i)^(\\.|import-module) "))
((assignment_expression (left_assignment_expression) @target) @binding (#match? @target "^\\$\\w+ *$"))

((pipeline_chain (command command_name: (_) @_command)) @check (#match? @_command "(?i)^should$"))
((command command_name: (_) @_command) @call (#match? @_command "(?i)^assert-"))
(hash_literal_expression) @row
(foreach_statement) @loop

[(else_clause) (elseif_clause) (catch_clause)] @step
(if_statement) @condition
((flow_control_statement) @exit (#not-match? @exit "(?i)^throw"))
((command_parameter) @skip (#match? @skip "(?i)^-(skip|pending|inconclusive|skipped)$"))
((try_statement (catch_clauses) @_handlers) @swallow (#not-match? @_handlers "(?i)throw|should"))
((command command_name: (_) @_command) @mock (#match? @_command "(?i)^mock$"))
