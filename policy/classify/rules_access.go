package classify

import (
	"github.com/belay-llm/belay/policy/internal/wording"
	"github.com/belay-llm/belay/protocol/llm"
)

const (
	aKey = "api key|apikey|access key|access token|auth token|bearer token|security token|" +
		"session token|oauth token|subscription key|credential"
	aModel = "model$|models$|deployment$|engine$"
)

// accessRules cover who is calling and what they call. Providers send these under
// every status from 200 to 503.
var accessRules = []rule{{
	class: llm.ClassPermission, reason: "the provider does not serve this region or network",
	says: anyOf(
		"location|country|countries|region$|territory ~ not supported|unsupported|not allowed|not permitted|restricted|"+
			"blocked",
		"not available|unavailable|not supported|not allowed|not permitted ~ your region|your country|your location|"+
			"unsupported countr",
		"unsupported country|unsupported region|virtual network|firewall rules|public access is disabled",
		"ip$ ~ not authorized|not allowed|not in|allowlist|whitelist|restriction|blocked|banned",
		"地区 ~ 不支持|不可用|限制",
		"ip$ ~ 不在|白名单"),
}, {
	class: llm.ClassPermission, reason: "the key is good, but does not reach this model or feature",
	on: except(503), codes: "1220 1311", says: anyOf(
		"must be verified|verify organization|missing scopes|insufficient permission|insufficient scope",
		"model access denied|lacks the required|not have access to|no access to|not allowed to access|not allowed to use",
		"not authorized to|not have permission|no permission|not entitled|not been granted|only authorized for use",
		"only available for|only available to|only available on|not available on your|not available for your",
		"not yet available for|not available on the free|not included in your|plan does not|upgrade your plan",
		"requires a subscription|with a chat gpt account|access terminated|has not been used in project|service disabled",
		"not activated|unpurchased|model not open|use case details|data policy|terms acceptance|terms required|accept the terms",
		"not enabled for|not allowed for|not available for ~ your|this account|this organization|this project|this key",
		"plan limited|plan not support|operation not allowed|please upgrade|requires a paid|paid plan|paid accounts",
		"无权|没有权限|权限不足|未开通|未开放|实名",
	),
	// Belay asks for reasoning summaries by itself, and can do without them.
	unless: anyOf("reasoning summar|not exist|was not found|not found or|invalid api key|incorrect api key"),
}, {
	class: llm.ClassPermission, reason: "a rule of the account, on where or how its data is kept, forbids this call",
	on: notServerError, says: anyOf(
		"data retention enabled|requires data retention|enable data retention|data residency|inference geo required",
		"cmek$", "customer managed ~ key"),
}, {
	class: llm.ClassAuth, reason: "the key is missing, wrong or no longer valid",
	says: anyOf(
		"invalid|incorrect|wrong|missing|expired|revoked|malformed|bad$|no$|no valid ~ "+aKey,
		aKey+" ~ invalid|not valid|incorrect|expired|revoked|not found|missing|leaked|disabled|not provided|required|"+
			"deleted",
		"authorization failed|missing authentication|authentication failed|authentication fails|authentication error",
		"authentication required|unauthenticated|not authenticated|invalid authentication|login fail|token expired",
		"token has expired|token is expired|expired token|unrecognized client|invalid signature exception",
		"request signature we calculated|authorization header|unregistered callers|signature expired",
		"could not authenticate|could not validate credentials|expired key|key has been disabled|key has been revoked",
		"key is blocked",
		"令牌|密钥|api key ~ 无效|过期|错误|不正确|不可用|禁用",
		"无效的令牌|未提供令牌|身份验证失败|认证失败|鉴权失败"),
	unless: anyOf(
		"service unavailable|temporarily|timed out|timeout|no available",
		"auth unavailable|internal server error|invalid model"),
}, {
	class: llm.ClassAuth, reason: "a 403 that blames the token is about the key, not about what it may do",
	on: status(403), says: anyOf("invalid token|invalid key|token is invalid|token invalid|bad token"),
}, {
	class: llm.ClassPermission, reason: "the account is suspended",
	on: except(401), codes: "1110 1112 1121", says: anyOf(
		"organization|account$|project$|workspace|consumer|user$ ~ been disabled|is disabled|suspended|deactivated|"+
			"banned|been locked|been restricted|is blocked|been terminated",
		"封禁|已被禁用|锁定"),
}, {
	class: llm.ClassUnsupported, reason: "no host of this model takes what the request needs",
	says: anyOf("no endpoints found that|no endpoints that"),
}, {
	class: llm.ClassNotFound, reason: "the provider has no such model, or has retired it",
	codes: "1211 1221 1222", says: anyOf(
		"model not found|model not exist|model does not exist|deployment not found|no such model|unknown model",
		"invalid model|not a valid model|model decommissioned|no available channel|no channel available|no endpoints found",
		"no allowed providers|no models loaded|no model loaded|model not loaded|could not find model|unknown provider for model",
		"model price error",
		"模型不存在|无可用渠道|可用渠道不存在|不存在的模型|不支持的模型|模型已下线",
	),
	unless: anyOf("invalid model output|invalid model response"),
}, {
	class: llm.ClassNotFound, reason: "the provider does not serve this model",
	on: notServerError, says: anyOf(
		aModel+" ~ not exist|not found|decommissioned|been deprecated|been retired|been removed|been discontinued|"+
			"no longer|end of life",
		"not supported by any provider|non serverless model|not a valid model|does not exist or you",
		"model identifier is invalid|model not supported|model is not supported|unsupported model|model not available",
		"unavailable model|supported api model names|on demand throughput|llm provider not provided"),
	unless: anyOf(
		"parameter|tool|temperature|prefill|thinking|image|file$|unsupported api",
		"not support ~ endpoint$|api$|completions|responses"),
}, {
	class: llm.ClassNotFound, reason: "a relay refuses a model that it does not have as if the key were at fault",
	on: status(401), says: anyOf("model$ ~ not supported"),
}, {
	class: llm.ClassNotFound, reason: "the server has no such endpoint, so the base URL is probably wrong",
	on: except(400, 422, 502, 503), says: anyOf(
		"unexpected endpoint|unknown endpoint|invalid url post|unknown request url|unknown url",
		"404 not found|404 page not found|no route matched|can not post$|unknown operation exception"),
}, {
	class: llm.ClassConfig, reason: "the base URL says http where the server wants https",
	on: status(400),
	when: func(e *evidence) bool {
		return wording.Of(e.message).Says("http request ~ to https port|to an https server")
	},
}}
