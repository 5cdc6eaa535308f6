package repair

// additions are what translation adds to a request of its own accord, with the words
// in which a host that lacks one refuses it. Bedrock does not say which beta it means.
var additions = []struct {
	field string
	says  []string
}{
	{"thinking.display", anyOf("thinking ~ display$")},
	{"thinking.block_binding", anyOf("block binding & "+refused, "binding controls & "+refused, "invalid beta")},
	{"tool_addition", anyOf("tool addition|tool definition$ & "+refused+"|input tag", "inline tools", "invalid beta")},
	{"phase", anyOf("input|parameter|field ~ phase$")},
}

// refusedAdditions lists those that a rejection names.
func refusedAdditions(said rejection) (fields []string) {
	for _, addition := range additions {
		if said.words.Says(addition.says...) && !said.words.Says("bound to a different") {
			fields = append(fields, addition.field)
		}
	}
	return fields
}
