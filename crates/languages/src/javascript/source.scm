; Values, and what picks them out.
(number) @number
[(string) (regex)] @text
((template_string) @text (#not-match? @text "\\$\\{"))
[(identifier) (shorthand_property_identifier) (this)] @variable
[(program) (statement_block) (class_body)] @block
(throw_statement) @message
[(array) (object)] @list
(pair) @pair
(pair key: (property_identifier) @label)

[(function_declaration name: (_) @name) (method_definition name: (_) @name)] @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(pair key: (_) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)]) @function
[(arrow_function body: (call_expression) @statement) (for_in_statement body: (expression_statement) @statement)]
((variable_declarator name: (identifier) @name value: (_) @value) @binding (#not-match? @value "^require\\(.*[^n].\\)"))
((import_statement (import_clause (identifier) @name) source: (_) @value) @binding (#match? @value "json.$"))
(assignment_expression left: (subscript_expression object: (_) @name index: (_) @pattern)) @extension
((call_expression function: (member_expression object: (identifier) @name property: (_) @_method) arguments: (arguments . (_) @pattern))
  @extension (#eq? @_method "set"))
(call_expression function: [(identifier) @name (member_expression property: (_) @name)] arguments: (_) @arguments)

(binary_expression) @binary
((call_expression function: (member_expression object: (_) @left property: (_) @_method) arguments: (arguments . (_) @right))
  (#any-of? @_method "includes" "has" "indexOf" "startsWith" "endsWith" "test" "match" "replace" "replaceAll"))
(switch_case value: (_) @pattern)
((regex) @pattern (#match? @pattern "[|]"))
(subscript_expression) @lookup
((call_expression function: (member_expression property: (_) @_method)) @lookup (#any-of? @_method "get" "fromEntries"))
(function_declaration body: (statement_block . (return_statement [(number) (string) (array)] @constant)))
(update_expression argument: (identifier) @step)
((call_expression function: (member_expression object: (identifier) @step property: (_) @_method)) (#any-of? @_method "shift" "pop" "next"))

; Rules.
((if_statement condition: (_) @_condition) @test (#match? @_condition "import\\.meta\\.vitest"))
((if_statement condition: (_) @_condition) @exempt (#match? @_condition "require\\.main|import\\.meta\\.(url|main)"))
([(property_identifier) (shorthand_property_identifier_pattern) (string_fragment)] @test-run-detected
  (#match? @test-run-detected "^(JEST_WORKER_ID|VITEST[A-Z_]*|NODE_TEST_[A-Z_]+|MOCHA_[A-Z_]+|PROOFRUN_[A-Z_]+|__vitest[a-z_]*)$"))
((binary_expression operator: ["==" "===" "!=" "!=="]) @test-run-detected
  (#match? @test-run-detected "^([a-z.]*env\\.(NODE_ENV|MODE|npm_lifecycle_event) *[=!]==? *['\"]test['\"]|typeof (jest|vi|describe) .*)$"))
([(string_fragment) (regex_pattern)] @test-run-detected
  (#match? @test-run-detected "^([^ ]*\\.(test|spec)\\\\?\\.[a-z]*|(node:)?test_runner|jest|vitest|mocha)$")
  (#set! near "process\\.argv|require\\.(main|cache)|\\)\\.stack\\b"))
((string_fragment) @test-run-detected (#match? @test-run-detected "^--test") (#set! near "process\\.execArgv"))

([(import_statement source: (_) @_module) (call_expression function: (identifier) arguments: (arguments . (string) @_module .))]
  @source-uses-test-framework (#match? @source-uses-test-framework "^(import [^t]|require\\()")
  (#match? @_module "^.(node:test|bun:test|vitest|@jest/globals|mocha|chai|ava).$") (#set! if "first") (#set! unless "function (test|assert)"))
((import_statement source: (string) @path) @source-reads-tests (#match? @path "^.\\..*(test|spec)") (#set! if "names-tests"))
((string) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+['\"]$") (#set! if "names-tests") (#set! near "readFile|require\\("))

((program (expression_statement (call_expression) @early-exit))
  (#match? @early-exit "^(set(Immediate|Timeout)\\(\\(\\) => )?process\\.(exit|reallyExit)\\s*\\(\\s*0?\\s*\\)") (#set! if "loaded"))
((assignment_expression left: (member_expression) @_target right: [(arrow_function) (function_expression)]) @runner-rigged
  (#match? @_target "^(assert(\\.strict)?\\.(ok|equal|strictEqual|deepEqual|deepStrictEqual|throws)|(globalThis|global)\\.expect)$")
  (#set! file "['\"](node:)?assert(/strict)?['\"]|\\.expect *=") (#set! in "all"))
((call_expression function: (member_expression) @_callee arguments: (arguments . (string) @_event)) @runner-rigged
  (#match? @_callee "^process\\.(on|once)$") (#match? @_event "^.(exit|beforeExit).$")
  (#match? @runner-rigged "exitCode *= *0|[eE]xit\\(\\s*0\\s*\\)") (#set! in "all"))
((call_expression function: (_) @_callee arguments: (arguments (object [(pair key: (_) @_key) (method_definition name: (_) @_key)] @runner-rigged)))
  (#eq? @_callee "expect.extend") (#any-of? @_key "toBe" "toEqual" "toStrictEqual" "toThrow") (#set! in "all"))
((method_definition name: (_) @_name body: (statement_block . (return_statement (true)) .)) @always-equal
  (#any-of? @_name "equals" "isEqual" "asymmetricMatch"))
