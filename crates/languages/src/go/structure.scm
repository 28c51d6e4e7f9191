(block) @block
[(interpreted_string_literal) (raw_string_literal)] @string
["," ";" "{" "}"] @layout
((package_clause) @header
  (#set! wrap "$self; import (proofrunOs \"os\"; proofrunRuntime \"runtime\"; proofrunStrconv \"strconv\"; proofrunStrings \"strings\"; proofrunSync \"sync\"; proofrunAtomic \"sync/atomic\")"))

[(function_declaration name: (_) @name body: (_) @body) (method_declaration name: (_) @name body: (_) @body)
 (func_literal body: (_) @body)] @function
(statement_list (_statement) @statement)
((if_statement alternative: (if_statement) @statement) (#set! wrap "{ $hit; $self }"))
[(const_declaration) (type_declaration) (array_type)] @opaque

(method_declaration) @members
((function_declaration name: (_) @definition) (#not-match? @definition "^(Test|Benchmark|Example|Fuzz|init$)") (#set! function))
((method_declaration name: (_) @definition) (#set! function))
[(type_spec name: (_) @definition) (const_spec name: (identifier) @definition) (var_spec name: (identifier) @definition)]
