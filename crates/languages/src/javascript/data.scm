(object) @record
(pair key: (_) @key value: (_) @value) @pair
(array) @list
[(string) (template_string)] @string

; ESLint's helper, and its presets, such as `js.configs.recommended`.
((call_expression function: (identifier) @_name arguments: (arguments . (_) @value)) @setting
  (#eq? @_name "globalIgnores") (#set! key "ignores"))
((_ object: (member_expression property: (_) @_name)) @setting @value (#eq? @_name "configs") (#set! key "extends"))
