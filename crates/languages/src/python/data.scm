; What a module assigns whatever the platform.
(module (expression_statement (assignment left: (identifier) @key right: [(list) (tuple)] @value @list) @setting))
(string) @string
