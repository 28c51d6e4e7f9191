; Values, and what picks them out.
[(integer_literal) (real_literal)] @number
((string_literal) @text (#not-match? @text "^\".*\\$"))
(command_elements (generic_token) @text)
((variable) @variable (#not-match? @variable "(?i)^\\$(true|false)$"))
[(script_block_body (statement_list) @block) (statement_block (statement_list) @block) (program (statement_list) @block)]
(hash_literal_body) @list @spaced
(array_literal_expression ",") @list
(array_expression (statement_list) @list @spaced)
(hash_entry) @pair
(key_expression (simple_name) @label)

(function_statement (function_name) @name) @function
(assignment_expression (left_assignment_expression) @name value: (_) @value) @binding
(command command_name: (_) @name command_elements: (_) @arguments @spaced)
[(command_parameter) (command_argument_sep)] @ignored

((comparison_expression (_) @left (comparison_operator) @_operator (_) @right) (#match? @_operator "(?i)^-[ci]?(eq|ne|in|contains|like|match)$"))
((comparison_expression (_) @bound (comparison_operator) @_operator (_) @bound) (#match? @_operator "(?i)^-[lg][te]$"))
(switch_clause_condition) @pattern
((switch_clause_condition) @text (#match? @text "^['\"A-Za-z]") (#not-match? @text "(?i)^default"))
[(additive_expression (_) @operand (_) @operand) (multiplicative_expression (_) @operand (_) @operand)]
(element_access) @lookup
((member_name) @lookup (#match? @lookup "(?i)^(IndexOf|Contains|ContainsKey)$"))

; Rules.
((command) @test-run-detected (#match? @test-run-detected "(?i)^Get-(Module|Command) +(-Name +)?['\"]?(Invoke-)?Pester['\"]? *$"))
((variable) @test-run-detected (#match? @test-run-detected "(?i)^\\$(PesterPreference|TestDrive|env:PROOFRUN_[A-Z_]+)$"))
((string_literal) @test-run-detected (#match? @test-run-detected "(?i)^[^ ]*(tests\\\\?\\.ps1|pester)[^ ]*$") (#set! near "(?i)Get-PSCallStack"))
((command_name) @source-uses-test-framework (#match? @source-uses-test-framework "(?i)^(Set-ItResult|Mock)$"))
((program (statement_list (flow_control_statement) @early-exit)) (#match? @early-exit "(?i)^exit( 0)?$") (#set! if "loaded"))
((function_name) @runner-shadowed (#match? @runner-shadowed "(?i)^([a-z]+:)?(Should|It|Describe|Invoke-Pester)$") (#set! in "all"))
((command) @runner-shadowed (#match? @runner-shadowed "(?i)^(Set|New)-Alias +(-Name +)?(Should|It|Describe) ") (#set! in "all"))
