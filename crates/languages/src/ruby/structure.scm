[(program) (body_statement) (block_body) (then) (else) (do) (begin) (ensure)] @block
[(string) (regex)] @string
["," ";" "{" "}" "do" "end" "then"] @layout
[(argument_list ["(" ")"] @layout) (method_parameters ["(" ")"] @layout)]
(constant) @identifier
((program) @header (#set! wrap "defined?(::ProofrunMarkers) or ::TOPLEVEL_BINDING.eval(\"$runtime\"); "))

[(method name: (_) @name body: (body_statement) @body) (singleton_method name: (_) @name body: (body_statement) @body)] @function
([(method name: (_) @name body: (_) @body) (singleton_method name: (_) @name body: (_) @body)] @function (#set! wrap "($hit; $self)"))

([(program (_) @statement) (body_statement (_) @statement) (block_body (_) @statement) (then (_) @statement) (else (_) @statement)
  (do (_) @statement) (begin (_) @statement) (ensure (_) @statement)]
  (#not-match? @statement "^(\\s|;|(\\w+ )?def\\b|(class|module|begin|rescue|else|ensure|BEGIN|END|__END__)\\b)"))
([(if_modifier body: (_) @statement) (unless_modifier body: (_) @statement)] (#set! wrap "($hit; $self)"))
((elsif condition: (_) @marked) @statement (#set! wrap "($hit; $self)"))
((call method: (_) @_method block: (_)) @scope (#any-of? @_method "it" "specify" "example" "test" "scenario"))

; These are no expressions, or are not evaluated.
[(in_clause pattern: (_) @opaque) (match_pattern pattern: (_) @opaque) (test_pattern pattern: (_) @opaque)]
[(rational) (complex) (uninterpreted) (unary operator: "defined?")] @opaque

[(class body: (_) @members) (singleton_class body: (_) @members)]
([(method name: (_) @definition) (singleton_method name: (_) @definition)]
  (#not-match? @definition "^(test_|(initialize|setup|teardown)$)") (#set! function))
([(class name: (constant) @definition) (module name: (constant) @definition)] (#not-match? @definition "^Test|Test$"))
(assignment left: (constant) @definition)
