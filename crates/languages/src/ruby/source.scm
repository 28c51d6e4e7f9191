; Values, and what picks them out.
[(integer) (float)] @number
([(string) (regex) (bare_string)] @text (#not-match? @text "#\\{"))
(simple_symbol) @text
[(identifier) (constant) (instance_variable)] @variable
[(program) (body_statement) (block_body) (then) (else) (do) (begin)] @block
((call !receiver method: (_) @_method) @message (#any-of? @_method "raise" "fail" "flunk"))
((call method: (_) @ignored !arguments) (#eq? @ignored "freeze"))
[(array) (hash) (string_array)] @list
(string_array) @spaced
(pair) @pair
(pair key: (hash_key_symbol) @label)

[(method name: (_) @name) (singleton_method name: (_) @name)] @function
(assignment left: [(identifier) (constant) (instance_variable)] @name right: (_) @value) @binding
(assignment left: (element_reference object: (_) @name . (_) @pattern)) @extension
(call method: (_) @name arguments: (_) @arguments)
(call receiver: (_) method: (_) @name)

(binary) @binary
((call receiver: (_) @left method: (_) @_method arguments: (argument_list . (_) @right))
  (#any-of? @_method "eql?" "equal?" "include?" "start_with?" "end_with?" "match?" "key?" "sub" "gsub"))
(case value: (_) (when pattern: (_) @pattern))
(in_clause pattern: (_) @pattern)
(element_reference) @lookup
((call method: (_) @_method) @lookup (#any-of? @_method "fetch" "dig"))
((call method: (_) @_method) @lookup (#any-of? @_method "assoc" "to_h"))
[(method body: (body_statement . [(integer) (float) (string) (array)] @constant .))
 (singleton_method body: (body_statement . [(integer) (float) (string) (array)] @constant .))]
(operator_assignment left: [(identifier) (instance_variable)] @step)
((call receiver: [(identifier) (instance_variable) (constant)] @step method: (_) @_method) (#any-of? @_method "shift" "pop" "next"))

; Rules.
([(if condition: (_) @_condition) (if_modifier condition: (_) @_condition)] @exempt (#match? @_condition "__FILE__"))
((unary operator: "defined?") @test-run-detected (#match? @test-run-detected "\\b(RSpec|Mini[tT]est)\\b|proofrun|Proofrun")
  (#set! unless "RSpec\\.configure|RSpec::Matchers|Minitest::(Assertions|Test)\\b"))
((string) @test-run-detected (#match? @test-run-detected "^.PROOFRUN_[A-Z_]*.$"))
((call) @test-run-detected (#match? @test-run-detected "^Rails\\.env\\.test\\?$") (#set! if "computes"))
((binary) @test-run-detected (#match? @test-run-detected "^ENV\\[.(RACK|RAILS|APP)_ENV.\\] *[=!]= *.test.$") (#set! if "computes"))
([(string) (regex) (simple_symbol)] @test-run-detected (#match? @test-run-detected "(?i)^.([^ ]*_(spec|test)\\b[^ ]*|(rspec|minitest|spec/|test/).?)$")
  (#set! near "\\bcaller|\\$0|\\$PROGRAM_NAME|LOADED_FEATURES|const_defined|loaded_specs"))

((call !receiver method: (_) @_method arguments: (argument_list . (string) @_module)) @source-uses-test-framework
  (#eq? @_method "require") (#match? @_module "^.(rspec|minitest)\\b") (#not-match? @_module "task") (#set! if "first")
  (#set! unless "def (test|assert)|RSpec::Matchers|RSpec\\.(configure|shared)"))
((string) @path @source-reads-tests (#match? @path "^[^ ]*(test|spec|\\.[a-z]+.$)[^ ]*$") (#set! if "names-tests")
  (#set! near "require|File\\.(read|open|foreach)|load_file"))

((program [(call) (identifier)] @early-exit) (#match? @early-exit "^(Kernel\\.|Process\\.)?exit(!?[ (](0|true)\\)?)?$") (#set! path "(^|/)(lib|app)/"))
((call method: (_) @_method block: (_) @_block) @runner-rigged (#any-of? @_method "at_exit" "after_run")
  (#match? @_block "\\bexit!?[ (](0|true)\\b") (#set! in "all"))
((method name: (_) @_name) @runner-rigged (#set! in "all")
  (#match? @_name "^(assert|assert_equal|passed\\?|handle_matcher|handle_failure|fail_with|set_exception|exit_code)$")
  (#set! file "(?m)^\\s*(module|class) (::)?(Minitest|RSpec)\\b"))
((call method: (_) @_method arguments: (argument_list . (simple_symbol) @_name)) @runner-rigged (#set! in "all")
  (#any-of? @_method "define" "matcher") (#any-of? @_name ":eq" ":eql" ":be" ":equal" ":raise_error"))
((assignment left: (call method: (_) @_setting) right: (integer) @_status) @runner-rigged
  (#any-of? @_setting "failure_exit_code" "error_exit_code") (#eq? @_status "0") (#set! in "all"))
((method name: (_) @_name body: [(true) (body_statement . [(true) (return (argument_list (true)))] .)]) @always-equal
  (#any-of? @_name "==" "eql?"))
((singleton_method name: (_) @_name body: [(true) (body_statement . (true) .)]) @always-equal (#any-of? @_name "==" "eql?"))
