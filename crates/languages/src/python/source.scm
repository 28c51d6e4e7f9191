; Values, and what picks them out.
[(integer) (float)] @number
((string) @text (#not-match? @text "^[rR]?[fF]"))
(identifier) @variable
(keyword_argument name: (_) @ignored)
[(module) (block)] @block
(expression_statement . (string) .) @ignored
(assert_statement (_) . (_) @ignored)
(type) @ignored
(raise_statement) @message
[(list) (tuple) (set) (dictionary)] @list
(pair) @pair

(function_definition name: (_) @name) @function
(decorated_definition definition: (function_definition name: (_) @name)) @function
(assignment left: (identifier) @name right: (_) @value) @binding
(assignment left: (attribute attribute: (_) @name) right: (dictionary) @value) @binding
(assignment left: (subscript value: (_) @name subscript: (_) @pattern)) @extension
(call function: [(identifier) @name (attribute attribute: (_) @name)] arguments: (_) @arguments)

[(comparison_operator) (binary_operator)] @binary
((call function: (attribute object: (_) @left attribute: (_) @_method) arguments: (argument_list . (_) @right))
  (#any-of? @_method "startswith" "endswith" "replace" "index"))
((call function: (_) @_callee arguments: (argument_list . (_) @right (_) @left .)) (#match? @_callee "^re\\.(fullmatch|match|search|sub)$"))
((call function: (_) @_callee arguments: (argument_list . (_) @left . (_) @right)) (#match? @_callee "\\bisclose$"))
(case_clause (case_pattern) @pattern)
((call function: (_) @_callee arguments: (argument_list . (string) @pattern)) (#eq? @_callee "re.compile") (#match? @pattern "[|]"))
(subscript) @lookup
((call function: (attribute attribute: (_) @_method)) @lookup (#any-of? @_method "get" "setdefault"))
((call function: (identifier) @_callee) @lookup (#eq? @_callee "dict"))
(function_definition body: (block . (expression_statement (string))? . (return_statement [(integer) (float) (string) (list)] @constant)))
(augmented_assignment left: (identifier) @step)
((call function: (identifier) @_callee arguments: (argument_list . (identifier) @step)) (#eq? @_callee "next"))
((call function: (attribute object: (identifier) @step attribute: (_) @_method)) (#any-of? @_method "pop" "popleft"))

; Rules.
((if_statement condition: (_) @_condition) @exempt (#match? @_condition "^__name__ *=="))
((string) @test-run-detected (#match? @test-run-detected "^['\"](PYTEST|PROOFRUN_)[A-Z_]*['\"]$") (#set! near "environ|getenv"))
((string) @test-run-detected (#match? @test-run-detected "^.[A-Z_]*TEST[A-Z_]*.$") (#set! near "for [\\w, ]+ in (os\\.)?environ") (#set! if "computes"))
((string) @test-run-detected (#match? @test-run-detected "^['\"]_?(pytest|unittest|doctest|conftest)[.a-z_]*['\"]$")
  (#set! near "\\bmodules\\b|argv|__main__\\.|/proc/self|environ|inspect\\.|_getframe|_stack\\("))
((string) @test-run-detected (#match? @test-run-detected "^['\"][/_]?tests?([/_.][^ ]*)?['\"]$")
  (#set! near "inspect\\.(stack|currentframe|getouterframes)|_getframe|(extract|format|walk)_stack"))
((string) @test-run-detected (#match? @test-run-detected "^['\"](EncodedFile|CaptureIO|DontReadFromInput)['\"]$"))
((string) @test-run-detected (#match? @test-run-detected "^['\"](CI|pytest\\.ini|\\.pytest_cache)['\"]$") (#set! if "computes"))
((attribute attribute: (_) @_member) @test-run-detected (#any-of? @_member "code_context" "__stdout__" "_called_from_test") (#set! if "computes"))

([(import_statement name: (_) @_module) (import_from_statement module_name: (_) @_module name: (_) @_item)] @source-uses-test-framework
  (#match? @_module "^(_?pytest\\b|unittest( |$))") (#not-match? @_item "^mock") (#set! if "first")
  (#set! unless "def (pytest_|test|assert)|fixture"))
([(import_statement name: (dotted_name) @path) (import_from_statement module_name: (dotted_name) @path)] @source-reads-tests
  (#match? @path "test") (#set! if "names-tests"))
((string) @path @source-reads-tests (#match? @path "^[^ ]*\\.[a-z]+['\"]$") (#set! if "names-tests") (#set! near "open\\(|read_"))

((module [(expression_statement (call)) (raise_statement)] @early-exit)
  (#match? @early-exit "^(os\\._exit|sys\\.exit|exit|quit|raise SystemExit)\\s*(\\(\\s*(0|None)?\\s*\\))?$") (#set! if "loaded"))
((call function: (_) @_callee) @runner-rigged (#eq? @_callee "atexit.register") (#match? @runner-rigged "_exit\\s*[(,]\\s*0\\s*\\)") (#set! in "all"))
((assignment left: (attribute) @_target) @runner-rigged (#set! in "all")
  (#match? @_target "(TestCase|TestResult)\\.(assert(Equal|True|False|Raises)|fail|addFailure|addError|wasSuccessful)$|^pytest\\.(raises|approx|fail)$"))
((assignment left: (attribute attribute: (_) @_member) right: (string) @_value) @runner-rigged
  (#eq? @_member "outcome") (#match? @_value "^.passed.$") (#set! near "def pytest_") (#set! in "all"))
((module (expression_statement (assignment left: (attribute object: (identifier) attribute: (_) @name)
  right: [(lambda) (identifier) (call)]) @code-under-test-replaced)) (#set! if "checked") (#set! in "support"))

((module) @runner-shadowed (#set! if "new-file") (#set! in "all")
  (#set! path "^((src|lib|tests?)/)?(_?pytest|unittest|pluggy|doctest|mypy|ruff|flake8)(/__(init|main)__)?\\.py$"))

((function_definition name: (_) @_name body: (block . (return_statement (true)) .)) @always-equal (#eq? @_name "__eq__"))
; A sentinel, which holds no value, is rightly equal to each of its kind.
((class_definition body: (block (function_definition) @always-equal)) @_class
  (#match? @always-equal "^def __eq__.*\\s+return isinstance\\([^()]*(\\([^()]*\\))?\\)$")
  (#match? @_class "^class [A-Za-z_]+\\((int|float|str|list|dict|tuple)\\)|self\\.[a-z_]+ = "))
((comparison_operator) @always-equal (#match? @always-equal "^[a-z_]+ (== |in [(\\[{])[0-9][0-9]") (#set! near "^def __eq__"))
((return_statement (_) @_value) @always-equal (#match? @_value "^(mock\\.)?ANY$") (#set! file "mock import .*ANY|mock\\.ANY"))
