[(module) (block)] @block
(string) @string
(interpolation) @interpolation
[(string_start) (string_end) (type) (pass_statement) (future_import_statement) (line_continuation) "->"] @ignore
[(typed_parameter ":" @ignore) (typed_default_parameter ":" @ignore)]
(expression_statement . [(string) (ellipsis)] .) @ignore
((expression_statement) @ignore (#match? @ignore "^(print|(log|logger|logging)\\.\\w+)\\([^(]*\\)$|^__tracebackhide__|^sys\\.path\\."))
((expression_statement) @log (#match? @log "^print\\("))
((if_statement) @ignore (#match? @ignore "^if (__name__ ==|(\\w+\\.)?TYPE_CHECKING)"))
((call function: (_) @_callee arguments: (argument_list (keyword_argument) @ignore))
  (#match? @_callee "(parametrize|pytest\\.param|fixture|skipif|xfail)$") (#match? @ignore "^(ids?|reason) *="))
((with_item (call function: (_) @_callee arguments: (argument_list (keyword_argument value: (string)) @ignore)))
  (#match? @_callee "^self\\.assert(Raises|Warns)(Regex)?$") (#match? @ignore "^msg *=[^{]*$"))
((call function: (_) @_callee arguments: (argument_list . (_) @ignore . (_) .))
  (#eq? @_callee "typing.cast") (#not-match? @ignore "[(=]"))
((call function: (_) @_callee arguments: (argument_list . (_) . (string) @ignore .)) (#eq? @_callee "open") (#match? @ignore "^.rt?.$"))
(keyword_argument name: (_) @field)
(parameters) @parameters

; Tests, and what they use.
((function_definition name: (_) @name) @hook
  (#match? @name "^((async)?([sS]et_?[uU]p|[tT]ear_?[dD]own)(Class|Module|_method|_class|_module|_function)?|load_tests|pytest_(generate|run|pyfunc|coll|conf|session|fixture)\\w*)$"))
((function_definition) @hook (#match? @hook "^def (run|__call__)\\(self, result"))
(function_definition name: (_) @name) @definition @function @test.named @documented
((function_definition name: (_) @name) @test (#eq? @name "runTest"))
(lambda) @function
(class_definition name: (_) @name) @definition @class @documented
(decorator) @attribute
((decorator) @fixture.next (#match? @fixture.next "^@(\\w+\\.)?fixture"))
((decorator) @hook.next (#match? @hook.next "autouse *= *True"))
((decorator) @ignore (#match? @ignore "^@(pytest\\.)?mark\\.\\w+$") (#not-match? @ignore "skip|xfail|flaky"))
(import_statement) @import
(import_from_statement module_name: (_) @module) @import
((import_from_statement) @glob (#match? @glob "\\*$"))
((expression_statement) @import @glob (#match? @import "^pytest_plugins"))
((expression_statement (assignment left: [(identifier) (pattern_list) (tuple_pattern) (list_pattern)] @target right: (_))) @binding
  (#not-match? @target "^(_|pytestmark|__test__|failureException|collect_ignore\\w*)$"))
((expression_statement (assignment left: (attribute object: (_) @_object attribute: (_) @target))) @member (#any-of? @_object "self" "cls"))
((expression_statement . (string) @doc.session .) (#match? @doc.session ">>>"))

; Checks.
(assert_statement) @check
((call function: (_) @_callee) @check
  (#match? @_callee "^self\\.assert(Not|Is|IsNot)?(True|False|None|In|Instance|Regex|(Almost|Count|List|Dict|Tuple|Set|Sequence|MultiLine)?Equals?|(Greater|Less)(Equal)?|(Raises|Warns)\\w*)?$|\\.assert_(not_)?(called|awaited)\\w*$|^(pytest\\.)?(raises|warns)$"))
((with_statement (with_clause (with_item) @_item)) @check (#match? @_item "^(\\w+\\.)?(raises|warns|assertRaises|assertWarns)") (#set! raises))
((with_statement (with_clause (with_item) @_item)) @call (#match? @_item "^self\\.assert(No)?Logs\\("))
((if_statement condition: (_) @check consequence: (_) @ignore) @plain
  (#match? @ignore "^((pytest|self)\\.fail\\(|raise AssertionError)") (#set! unless))
((call function: (_) @_callee arguments: (_) @ignore) @check (#match? @_callee "^((pytest|self)\\.fail|AssertionError)$") (#set! fails))
((expression_statement (call function: (_) @_callee)) @call (#match? @_callee "(^|\\.)_?(assert|check|verify|expect)\\w*$"))

; Cases.
[(list) (tuple) (dictionary) (set) (expression_list)] @list
(for_statement left: (_) @target.loop right: (_) @table) @loop
(while_statement) @loop
((call function: (_) @_callee arguments: (argument_list . (_) @ignore . (_) @table)) (#match? @_callee "parametrize$"))
((call function: (_) @_callee arguments: (argument_list (keyword_argument) @table)) (#match? @_callee "fixture$"))
((with_statement (with_clause) @title) @subtest (#match? @title "^(self\\.subTest|subtests\\.test)\\([^)]*\\)$"))

; What can keep a check from failing.
[(elif_clause) (else_clause) (except_clause) (finally_clause)] @step
[(if_statement) (case_clause)] @condition
(except_clause) @handler
[(return_statement) (break_statement) (continue_statement)] @exit
((attribute) @skip (#match? @skip "^(pytest\\.|(pytest\\.)?mark\\.|unittest\\.|self\\.)(skip(if|If|Unless|Test)?|xfail|importorskip|expectedFailure|SkipTest|flaky)$"))
((raise_statement) @skip (#match? @skip "^raise (SkipTest|Skipped)\\b"))
((decorator) @skip (#match? @skip "^@(skip|expectedFailure|flaky|retry)"))
((try_statement (except_clause) @_handler) @swallow
  (#match? @_handler "^except\\s*:|^except[^:]*\\b(AssertionError|Exception|BaseException)\\b") (#not-match? @_handler "\\braise\\b|fail|assert"))
((with_statement (with_clause) @_items) @swallow (#match? @_items "(suppress|[rR]aises)\\([^)]*\\bAssertionError|suppress\\((Base)?Exception"))
((call function: (_) @_callee) @mock (#match? @_callee "^((unittest\\.)?mock(er)?\\.)?patch(\\.\\w+)?$|(^|\\.)(setattr|setitem|delattr)$"))
(yield) @suspend
