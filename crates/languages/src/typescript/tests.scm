; Types change nothing that runs. Only a check's type arguments say something.
[(type_annotation) (type_parameters) (interface_declaration) (type_alias_declaration) (accessibility_modifier)] @ignore
[(as_expression ["as" "const"] @ignore) (satisfies_expression "satisfies" @ignore) (non_null_expression "!" @ignore)]
[(as_expression (_) (_) @ignore) (satisfies_expression (_) (_) @ignore)]
((call_expression function: (_) @_callee type_arguments: (_) @ignore) (#not-match? @_callee "^expect\\w|^assert|\\.type\\."))
