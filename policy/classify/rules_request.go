package classify

import (
	"net/http"

	"github.com/belay-llm/belay/protocol/llm"
)

const (
	anOutputLimit = "max tokens|max completion tokens|max output tokens|max new tokens|maximum tokens|" +
		"output tokens|completion tokens"
	aWindow = "context window|context length|context size|context limit|context budget|max model len|" +
		"maximum model length|max seq len|sequence length|n ctx|上下文"
	tooMuch = "exceed|too long|too large|too many|longer than|greater than|larger than|more than|" +
		"overflow|超|过长|太长|压缩"
	aToolCall = "tool call|tool use|tool result|function call|function response|tool output|" +
		"tool message|tool response|role tool|call id"
	refused = "not support|unsupported|not allowed|not permitted|not available|not enabled|not implemented|" +
		"not compatible|incompatible|no longer supported|only support|supported only|enabled only|deprecated|不支持"
)

var filterRules = []rule{{
	class: llm.ClassContentFilter, reason: "a safety filter blocked the request or the answer",
	codes: "1300 1301 SAFETY BLOCKLIST SPII IMAGE_SAFETY sensitive refusal", says: anyOf(
		"content filter|content policy|content management policy|content moderation",
		"content safety|responsible ai policy|policy violation|cyber policy|bio policy",
		"violat ~ usage polic|usage guidelines|safety polic|our polic|use policy|community guidelines",
		"was flagged|been flagged|is flagged|safety system|safety check|safety reasons|safety filter|moderation blocked",
		"guardrail intervened|violated guardrail|prompt injection|prohibited content|prompt blocked|content blocked",
		"output blocked|blocked content|recitation|censorship|data inspection failed|inappropriate content",
		"sensitive content|sensitive word|sensitive information|new sensitive|unsafe content|content exists risk",
		"considered high risk",
		"敏感|内容违规|违规内容|不安全|内容审核|不合规|安全策略"),
	unless: anyOf(
		"unavailable|timed out|content filter error|been suspended|been banned|access was terminated|deactivated"),
}, {
	// No other target is asked after such words, however they are put together.
	class: llm.ClassContentFilter, reason: "the refusal speaks of safety or moderation",
	on: status(400, 422), says: anyOf(
		"safety|moderat|harmful|unsafe|inappropriate|offensive|explicit content|nsfw|censor|flagged|abuse|abusive|guardrail",
		"illegal content|prohibited use|prohibited topic|sexual|violence|self harm|hate speech|jailbreak|risk control",
		"usage polic|acceptable use|terms of service|terms of use|违规|违禁|违法|风控|合规"),
	unless: anyOf(
		"safety setting|safety identifier|unavailable|timed out|content filter error|account$|organization|guardrail config",
		"guardrail identifier|data policy|"+refused),
}}

// sizeRules tell a prompt that is too large from an output limit, an id or an image that is.
var sizeRules = []rule{{
	class:  llm.ClassInvalidRequest,
	reason: "what is too long is a tool call's id or name, which another vendor may have made",
	on:     rejection, history: true,
	says: anyOf("call id$|id$|name$ ~ string too long|at most 64 char|at most 128 char|at most 40 char"),
}, {
	class: llm.ClassContextOverflow, reason: "the server found the room left for output to be negative",
	says: anyOf(anOutputLimit + " ~ at least 1 got minus"),
}, {
	class: llm.ClassUnsupported, reason: "the output limit is above this model's ceiling",
	on: rejectionOr500, says: anyOf(
		anOutputLimit+" ~ too large|less than|at most|must be between|range|maximum allowed|maximum value|above maximum|"+
			"exceeds the model limit|can not be greater|not exceed|范围|不能超过",
		"range of max tokens|maximum allowed number of output tokens",
		"exceeds the maximum output|exceeds model s maximum output",
		"max tokens|max completion tokens|max output tokens ~ exceeds|greater than the maximum|larger than"),
	unless: anyOf(
		"input tokens|inputs tokens|prompt tokens|input length|prompt length",
		"in the messages|budget|your request has|prompt is too long",
		"exceed ~ context"),
}, {
	class:  llm.ClassUnsupported,
	reason: "the request passes a limit on tools or attachments that other providers do not have",
	on:     rejectionOr500, says: anyOf(
		"image$|images$|pdf$ ~ exceed|too large|too many|at most|maximum of|dimensions",
		"too many|at most|maximum of|up to ~ images$|image s$|image$|tools$|functions$|pdf pages|function declarations|"+
			"media$",
		"tools$|functions$|stop$ ~ array too long|maximum number of items|too many items",
		"tools limit|too many states|schema is too complex|grammar is too large"),
	unless: anyOf(aWindow, "tokens$"),
}, {
	class: llm.ClassContextOverflow, reason: "the request passes a cap on its size in bytes or on its messages",
	on: except(429), sizeCap: true, says: anyOf(
		"request too large|entity too large|payload too large|body too large",
		"request is too large|content too large|too many total text bytes|请求体过大",
		"payload size|request size|body size|request body|message size ~ exceed|too large|larger than",
		"content|instructions|input$|output$|text$ ~ string too long",
		"messages$|input$ ~ array too long",
		"too many messages|request buffer limit"),
	unless: anyOf(aWindow),
}, {
	class: llm.ClassContextOverflow, reason: "the prompt does not fit the model's context window",
	codes: "1261", says: anyOf(
		aWindow+" & "+tooMuch+"|reduce|not enough|only$|however|full$|ran out|fit$|can not truncate|but$",
		"maximum context|maximum prompt length|context overflow|context too large|context is too long|max prompt tokens",
		"range of input length|prompt is too long|prompt too long|input is too long|input too long",
		"conversation is too long|conversation too long|message too long|prompt too large",
		"reduce the length of the messages|reduce the length of your",
		"输入|prompt|文本|消息|tokens$ ~ 超长|过长|太长|超过最大|超出最大|超过模型|超出模型|长度超"),
}, {
	class: llm.ClassContextOverflow, reason: "the request has more tokens than the model takes",
	on: rejectionOr500, says: anyOf(
		"input token|prompt token|input length|prompt length|token count|total tokens|number of tokens|"+
			"tokens in request|total length|input size ~ "+tooMuch,
		"exceed ~ token limit|tokens limit|max length|maximum length|max input|maximum input|max message tokens|"+
			"number of tokens|maximum allowed length|input limit",
		"too many tokens|too many input tokens|token limit exceeded|tokens limit reached|inputs tokens",
		"max tokens|maximum tokens|token limit|max input ~ of$ ~ exceeded$",
		"inputs must have less than|reduce the input|reduce the prompt|shorten the prompt|shorter input|shorter prompt",
		"prompt$|input$|messages$ ~ is too long|are too long|too long for|too large for"),
}}

// conversationRules find the 404s that are about one conversation, and must not park a model for all.
var conversationRules = []rule{{
	class: llm.ClassInvalidRequest, reason: "the request refers to something stored that this provider does not have",
	on: status(0, 400, 404, 410), says: anyOf(
		"previous response|previous message|thread$|conversation$|container$|file id|file with id|vector store|"+
			"response with id|cached content ~ not found|not exist|expired|no longer",
		"no thread|no such file|file not found"),
	unless: anyOf(aToolCall, "model$"),
}}

// historyRules find the rejections that lie in the conversation so far, which translation, a splice or
// an earlier failover may have caused, and that a repair or another target may get past.
var historyRules = []rule{{
	class:  llm.ClassInvalidRequest,
	reason: "reasoning in the history is missing, or was not made by this model and account",
	on:     rejectionOr500, history: true, says: anyOf(
		"signature & thinking|thought|reasoning",
		"encrypted content ~ verif|decrypt|invalid|pars",
		"invalid encrypted content|bound to a different conversation",
		"thinking block|redacted thinking|expected thinking|thinking thinking",
		"thinking$|reasoning content|reasoning text|reasoning details ~ passed back|is missing|must be preserved",
		"missing reasoning content|without its required|items are not persisted",
		"item with id|item$ ~ rs$ ~ not found",
		"expected an id that begins"),
}, {
	class:  llm.ClassInvalidRequest,
	reason: "tool calls and results in the history do not pair up, or have ids that this provider refuses",
	on:     rejectionOr500, history: true, says: anyOf(
		aToolCall+" & must be followed|immediately after|must be a response|without$|corresponding|prece|"+
			"previous message|not found|no tool output|no tool call|must be unique|duplicate|not follow|"+
			"same number|equal to the number|not match|mismatch|missing",
		"call id|tool use id|tool calls ~ should match pattern|must be a z|length of 9|invalid|too long",
		"invalid ~ call id|tool use id|function arguments"),
	unless: anyOf("tool choice|tool call parser"),
}, {
	class: llm.ClassInvalidRequest, reason: "the arguments of a tool call in the history are not a JSON object",
	on: rejectionOr500, history: true, says: anyOf(
		"arguments$|tool use input|function call args & valid json|invalid json|json format|json object|as json|"+
			"valid dictionary|must be an object|should be an object|not a json|pars|decod|unmarshal",
		"can only get item pairs from a mapping"),
	// The same words tell of a call that the model has just written, which another try may get right.
	unless: anyOf("generat|model output"),
	when:   func(e *evidence) bool { return e.sent != http.StatusOK && e.status < 500 },
}, {
	class: llm.ClassInvalidRequest, reason: "an image in the conversation could not be read",
	on: rejectionOr500, history: true, says: anyOf(
		"could not|can not|unable to|failed to|error|timeout ~ process|identify|decod|load|read|pars|download|fetch|open ~ image$",
		"image$ ~ not valid|invalid base64|not a valid|corrupt|truncated|can not be empty|not match the provided|too small",
		"invalid image|unsupported image$|image parse error|image was specified using|image format|valid image",
		"图片|图像 ~ 解析|格式|无效|下载",
	),
	unless: anyOf("not support image|not a multimodal|unknown variant|only supported by|mmproj"),
}, {
	class:  llm.ClassInvalidRequest,
	reason: "the turns of the history are empty, or in an order or with a role that this provider refuses",
	on:     rejectionOr500, history: true, says: anyOf(
		"roles must alternate|must alternate|should alternate|successive user|consecutive",
		"unexpected role|invalid role|invalid message role|valid role|incorrect role|expected last role",
		"first message|last message|final message|system message|conversation$ ~ must be|must use|must start|should be|"+
			"can only",
		"trailing whitespace|non whitespace|non empty content|no user query",
		"ending with a model turn|ends with a user|end with a user role",
		"content|text$|parts$|assistant ~ must be non empty|must not be empty|can not be empty|is blank|"+
			"must have either|or tool calls must",
		"role$ & developer & invalid|unknown variant|should be|must be|one of",
		"developer is not one of",
		"角色"),
	unless: anyOf("not support|unsupported"),
}, {
	class:  llm.ClassInvalidRequest,
	reason: "a tool's name or schema, or a cache mark, breaks rules that differ between vendors",
	on:     rejectionOr500, history: true, says: anyOf(
		"invalid schema|json schema is invalid|input schema|function declarations|invalid function parameters",
		"json schema conversion failed|flavored json schema|failed to parse grammar",
		"name$ ~ match pattern|must be unique",
		"invalid function name|cache control"),
	unless: anyOf("not support|unsupported|unknown|extra inputs|unrecognized|not permitted"),
}}

var supportRules = []rule{{
	class: llm.ClassUnsupported, reason: "the server was started without a feature that the request needs",
	says: anyOf(
		"enable auto tool choice|tool call parser|jinja flag|mmproj|not supported error",
		"not a multimodal model|not a vlm|missing data required for image"),
}, {
	class: llm.ClassUnsupported, reason: "this provider does not know a field that others accept",
	on: rejectionOr500, says: anyOf(
		"unknown parameter|unknown field|unknown name|unknown argument|unknown variant|unknown key|unknown param",
		"unsupported param|unrecognized request argument|unrecognized key|unrecognized field|unrecognized parameter",
		"unexpected keyword argument|unexpected field|extraneous key|extra inputs|extra fields|extra forbidden",
		"extra parameters|additional properties are not allowed|anthropic beta|invalid beta flag",
		"not match any of the expected tags"),
}, {
	class: llm.ClassUnsupported, reason: "this model does not take a feature or a value that others do",
	on: rejection, says: anyOf(
		refused,
		"can not both be|can not be used with|can not be disabled",
		"can not be turned off|is mandatory|only works in thinking|not a chat model",
		"temperature|top p|top k ~ only$|must be unset|when thinking",
		"thinking may not be|enable thinking|content must be a string",
		"tool choice|response format ~ supported string values|type must be|is unavailable",
		"does not work with|not accessible via|reasoning summar",
		"remove the reasoning content|streaming is required|must have stream true",
		"stream$|store$ ~ must be set to|must be true|must be false",
		"effort$|thinking level & must be|should be|supported values|valid levels",
		"invalid ~ reasoning effort|thinking level"),
	unless: anyOf(
		"not found|method not allowed|temporarily|currently not available",
		"not available right now|unsupported image$|unsupported media type"),
}, {
	class: llm.ClassUnsupported, reason: "a relay or a local server reports a missing feature as its own failure",
	on: between(500, 502), says: anyOf("not support|不支持 & model$|tool|image|vision|模型", "convert request failed"),
}}
