[(program) (body_statement) (block_body) (then) (else) (do) (begin) (ensure)] @block
[(string) (regex) (heredoc_body)] @string
(heredoc_body) @step
(interpolation) @interpolation
[(heredoc_end) (empty_statement) (uninterpreted)] @ignore
(constant) @identifier
(hash_key_symbol) @field
((call) @ignore (#match? @ignore "^(puts|p|pp|warn)[ (][^(\\n]*\\)?$|^\\$(LOAD_PATH|:)"))
((call !receiver method: (_) @_method) @log (#any-of? @_method "puts" "p" "pp" "warn"))
((body_statement (identifier) @ignore) (#any-of? @ignore "private" "protected"))
[(method_parameters) (block_parameters) (lambda_parameters)] @parameters
[(method) (singleton_method) (block) (do_block) (lambda)] @function

; A call reads the same with brackets and without, and so does a block. A matcher goes on from `to`.
((do_block "do" @word) (#set! as "{"))
((do_block "end" @word) (#set! as "}"))
((elsif "elsif" @word) (#set! as "elif"))
((call method: (_) @_method arguments: (argument_list ["(" ")"] @ignore)) (#any-of? @_method "to" "not_to" "to_not"))
((call method: (_) @_method arguments: (argument_list) @bracketed)
  (#not-any-of? @_method "to" "not_to" "to_not") (#not-match? @bracketed "^\\("))
((binary left: (identifier) @_be right: (_) @bracketed) (#eq? @_be "be"))
((binary left: (identifier) @_be operator: ">" @word) (#eq? @_be "be") (#set! as "greater"))
((binary left: (identifier) @_be operator: ">=" @word) (#eq? @_be "be") (#set! as "greater_equal"))
((binary left: (identifier) @_be operator: "<" @word) (#eq? @_be "be") (#set! as "less"))
((binary left: (identifier) @_be operator: "<=" @word) (#eq? @_be "be") (#set! as "less_equal"))
((binary left: (identifier) @_be operator: "==" @word) (#eq? @_be "be") (#set! as "eq"))
((call receiver: (call !receiver method: (_) @word) method: (_) @_method)
  (#any-of? @word "_" "value") (#match? @_method "^(must|wont)_") (#set! as "expect"))

; Tests, and what they use.
((call !receiver method: (_) @_method block: (_)) @hook (#any-of? @_method "before" "after" "around" "setup" "teardown" "let!" "subject!"))
((method name: (_) @name) @hook (#match? @name "^((before_|after_)?(setup|teardown)|run)$"))
((method name: (_) @name) @test (#match? @name "^test_"))
((call !receiver method: (_) @_method arguments: (argument_list . (string) @name @title)) @test
  (#match? @_method "^([xf]?(it|specify|example|scenario)|test|it_behaves_like|it_should_behave_like|include_examples)$"))
((call !receiver method: (_) @name block: (_)) @test (#match? @name "^[xf]?(it|its|specify|example)$"))
((call method: (_) @_method arguments: (argument_list . (string) @name @title) block: (_)) @suite
  (#match? @_method "^([xf]?(describe|context|feature)|shared_examples(_for)?)$"))
((call method: (_) @_method arguments: (argument_list . (_) @name) block: (_)) @suite (#match? @_method "^[xf]?(describe|context)$"))
((call !receiver method: (_) @_method arguments: (argument_list . (simple_symbol) @name) block: (_)) @definition
  (#any-of? @_method "let" "subject"))
((call !receiver method: (_) @name !arguments block: (_)) @definition (#eq? @name "subject"))
((identifier) @word (#eq? @word "is_expected") (#set! as "subject"))
[(method name: (_) @name) (singleton_method name: (_) @name)] @definition
(class name: (_) @name) @definition @class
((call !receiver method: (_) @_method arguments: (argument_list . (string) @module)) @import (#any-of? @_method "require" "require_relative"))
(assignment left: [(identifier) (constant) (left_assignment_list)] @target) @binding
(assignment left: (instance_variable) @target) @member

; Checks. Where a matcher has more than one argument, or no operand before it, only a run can tell how strong it is.
((call method: (_) @_method arguments: (_) @_matcher) @check
  (#eq? @_method "to") (#match? @_matcher "^\\(?(raise_(error|exception)|throw_symbol)") (#set! raises))
((call method: (_) @_method arguments: (argument_list . (call arguments: (argument_list . (_) . (_))))) @check
  (#any-of? @_method "to" "not_to" "to_not") (#match? @check "^expect") (#set! unknown))
((call method: (_) @_method arguments: (argument_list . [(binary operator: ["=~" "===" "|" "&" "!="]) (call block: (_))])) @check
  (#any-of? @_method "to" "not_to" "to_not") (#match? @check "^expect") (#set! unknown))
((call receiver: (_) @_actual method: (_) @_method) @check (#any-of? @_method "to" "not_to" "to_not") (#eq? @_actual "is_expected") (#set! unknown))
((call receiver: (_) @_actual method: (_) @_method) @check (#any-of? @_method "to" "not_to" "to_not") (#match? @_actual "^expect"))
((binary left: (call method: (_) @_method)) @check (#any-of? @_method "should" "should_not") (#set! unknown))
((call method: (_) @_method) @check (#match? @_method "^(should(_not)?|(must|wont)_be|flunk)$") (#set! unknown))
((call method: (_) @_method) @check (#match? @_method "^(must_raise|assert_raises?|assert_throws)$") (#set! raises))
((call method: (_) @_method) @check
  (#match? @_method "^(must|wont)_|^(assert|assert_not|refute)(_(equal|same|nil|empty|includes|match|in_delta|in_epsilon|instance_of|kind_of|operator|predicate|respond_to|output|silent))?$"))
((call !receiver method: (_) @_method) @call (#match? @_method "^(assert|refute|check|verify|expect)_\\w+$"))

; Cases.
[(array) (hash)] @list
((call receiver: (_) @table method: (_) @_method block: (_ parameters: (_) @target.loop)) @loop (#match? @_method "^each(_pair|_with_index)?$"))
(for pattern: (_) @target.loop value: (in (_) @table)) @loop
[(while) (until)] @loop

; What can keep a check from failing.
[(if_modifier body: (_) @step) (unless_modifier body: (_) @step)]
[(elsif) (else) (when) (rescue) (ensure)] @step
(body_statement [(conditional) (binary operator: ["&&" "||" "and" "or"])] @condition)
[(if) (unless) (if_modifier) (unless_modifier) (when)] @condition
(rescue) @handler
[(return) (next) (break)] @exit
((call !receiver method: (_) @_method) @skip (#match? @_method "^(x(it|specify|example|scenario|describe|context|feature)|skip|pending)$"))
((call receiver: (constant) method: (_) @_method) @skip (#eq? @_method "xdescribe"))
([(body_statement (identifier) @skip) (block_body (identifier) @skip) (then (identifier) @skip) (if_modifier body: (identifier) @skip)
  (unless_modifier body: (identifier) @skip)] (#any-of? @skip "skip" "pending"))
((call method: (_) @_method arguments: (argument_list [(simple_symbol) (pair)] @_tag)) @skip
  (#match? @_method "^(it|specify|example|scenario|describe|context)$") (#match? @_tag "^:?(skip|pending|retry|if|unless)\\b") (#not-match? @_tag "^(skip|pending): false$"))
((call method: (_) @_method) @focus (#match? @_method "^f(it|specify|example|describe|context)$"))
((call method: (_) @_method arguments: (argument_list [(simple_symbol) (pair)] @_tag)) @focus
  (#match? @_method "^(it|specify|example|describe|context)$") (#match? @_tag "^:?focus\\b"))
; A failed check is no StandardError, so only these handlers catch it.
([(begin (rescue exceptions: (_) @_errors) @_handler) (body_statement (rescue exceptions: (_) @_errors) @_handler)] @swallow
  (#match? @_errors "(^|[ :])Exception\\b|Assertion|ExpectationNotMet") (#not-match? @_handler "\\b(raise|fail|flunk|assert|expect\\()"))
((call method: (_) @_method) @mock (#match? @_method "^(allow(_any_instance_of)?|stub(s|_const)?|define_(singleton_)?method)$"))
