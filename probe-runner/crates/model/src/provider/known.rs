//! These providers work by name.

use url::Url;

use super::api::Api::{self, Chat, Messages, Responses};

pub struct Known {
    /// The first is the provider's own name; the others are aliases.
    pub names: &'static [&'static str],
    pub base_url: &'static str,
    /// These are tried in order. A server that needs no key has none.
    pub key_variables: &'static [&'static str],
    /// Hermes Agent overrides `base_url` with this variable.
    pub url_variable: Option<&'static str>,
    usual_api: Api,
    /// A model whose name starts with one of these is served on another wire.
    api_by_model_prefix: &'static [(&'static str, Api)],
    pub session_header: Option<&'static str>,
}

/// Each provider says only how it differs from this.
const PLAIN: Known = Known {
    names: &[],
    base_url: "",
    key_variables: &[],
    url_variable: None,
    usual_api: Chat,
    api_by_model_prefix: &[],
    session_header: None,
};

pub const PROVIDERS: &[Known] = &[
    Known {
        names: &["ark"],
        base_url: "https://ark.cn-beijing.volces.com/api/coding/v3",
        key_variables: &["ARK_API_KEY"],
        ..PLAIN
    },
    Known {
        names: &["opencode-go", "go", "opencode-go-sub"],
        base_url: "https://opencode.ai/zen/go/v1",
        key_variables: &["OPENCODE_GO_API_KEY"],
        url_variable: Some("OPENCODE_GO_BASE_URL"),
        api_by_model_prefix: &[
            ("minimax-", Messages),
            ("qwen", Messages),
            ("gpt-", Responses),
            ("grok", Responses),
        ],
        session_header: Some("x-opencode-session"),
        ..PLAIN
    },
    Known {
        names: &["opencode-zen", "opencode", "zen"],
        base_url: "https://opencode.ai/zen/v1",
        key_variables: &["OPENCODE_ZEN_API_KEY"],
        url_variable: Some("OPENCODE_ZEN_BASE_URL"),
        api_by_model_prefix: &[
            ("claude-", Messages),
            ("qwen", Messages),
            ("gpt-", Responses),
        ],
        session_header: Some("x-opencode-session"),
        ..PLAIN
    },
    Known {
        names: &["minimax"],
        base_url: "https://api.minimax.io/anthropic",
        key_variables: &["MINIMAX_API_KEY"],
        url_variable: Some("MINIMAX_BASE_URL"),
        usual_api: Messages,
        ..PLAIN
    },
    Known {
        names: &["minimax-cn", "minimax-china", "minimax_cn"],
        base_url: "https://api.minimaxi.com/anthropic",
        key_variables: &["MINIMAX_CN_API_KEY"],
        url_variable: Some("MINIMAX_CN_BASE_URL"),
        usual_api: Messages,
        ..PLAIN
    },
    Known {
        names: &["deepseek"],
        base_url: "https://api.deepseek.com/v1",
        key_variables: &["DEEPSEEK_API_KEY"],
        url_variable: Some("DEEPSEEK_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["anthropic", "claude", "claude-code"],
        base_url: "https://api.anthropic.com",
        key_variables: &["ANTHROPIC_API_KEY"],
        url_variable: Some("ANTHROPIC_BASE_URL"),
        usual_api: Messages,
        ..PLAIN
    },
    Known {
        names: &["openai", "openai-api"],
        base_url: "https://api.openai.com/v1",
        key_variables: &["OPENAI_API_KEY"],
        url_variable: Some("OPENAI_BASE_URL"),
        usual_api: Responses,
        ..PLAIN
    },
    Known {
        names: &["openrouter"],
        base_url: "https://openrouter.ai/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        url_variable: Some("OPENROUTER_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["xiaomi", "mimo", "xiaomi-mimo"],
        base_url: "https://api.xiaomimimo.com/v1",
        key_variables: &["XIAOMI_API_KEY"],
        url_variable: Some("XIAOMI_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["ollama"],
        base_url: "http://127.0.0.1:11434/v1",
        ..PLAIN
    },
    Known {
        names: &["ollama-cloud", "ollama_cloud"],
        base_url: "https://ollama.com/v1",
        key_variables: &["OLLAMA_API_KEY"],
        url_variable: Some("OLLAMA_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["xai", "grok", "x-ai", "x.ai"],
        base_url: "https://api.x.ai/v1",
        key_variables: &["XAI_API_KEY"],
        url_variable: Some("XAI_BASE_URL"),
        usual_api: Responses,
        ..PLAIN
    },
    Known {
        names: &["gemini", "google", "google-gemini", "google-ai-studio"],
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
        url_variable: Some("GEMINI_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["zai", "glm", "zhipu", "z-ai", "z.ai"],
        base_url: "https://api.z.ai/api/paas/v4",
        key_variables: &["GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"],
        url_variable: Some("GLM_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["kimi-coding", "kimi", "moonshot", "kimi-for-coding"],
        base_url: "https://api.moonshot.ai/v1",
        key_variables: &["KIMI_API_KEY", "KIMI_CODING_API_KEY"],
        url_variable: Some("KIMI_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["kimi-coding-cn", "kimi-cn", "moonshot-cn"],
        base_url: "https://api.moonshot.cn/v1",
        key_variables: &["KIMI_CN_API_KEY"],
        ..PLAIN
    },
    Known {
        names: &["alibaba", "dashscope"],
        base_url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variables: &["DASHSCOPE_API_KEY"],
        url_variable: Some("DASHSCOPE_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &[
            "alibaba-coding-plan",
            "alibaba-coding",
            "alibaba_coding",
            "alibaba_coding_plan",
        ],
        base_url: "https://coding-intl.dashscope.aliyuncs.com/v1",
        key_variables: &["ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"],
        url_variable: Some("ALIBABA_CODING_PLAN_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["stepfun", "step", "stepfun-coding-plan"],
        base_url: "https://api.stepfun.ai/step_plan/v1",
        key_variables: &["STEPFUN_API_KEY"],
        url_variable: Some("STEPFUN_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &[
            "tencent-tokenhub",
            "tencent",
            "tokenhub",
            "tencent-cloud",
            "tencentmaas",
        ],
        base_url: "https://tokenhub.tencentmaas.com/v1",
        key_variables: &["TOKENHUB_API_KEY"],
        url_variable: Some("TOKENHUB_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["nvidia"],
        base_url: "https://integrate.api.nvidia.com/v1",
        key_variables: &["NVIDIA_API_KEY"],
        url_variable: Some("NVIDIA_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["huggingface", "hf", "hugging-face", "huggingface-hub"],
        base_url: "https://router.huggingface.co/v1",
        key_variables: &["HF_TOKEN"],
        url_variable: Some("HF_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["kilocode", "kilo", "kilo-code", "kilo-gateway"],
        base_url: "https://api.kilo.ai/api/gateway",
        key_variables: &["KILOCODE_API_KEY"],
        url_variable: Some("KILOCODE_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["arcee", "arcee-ai", "arceeai"],
        base_url: "https://api.arcee.ai/api/v1",
        key_variables: &["ARCEEAI_API_KEY"],
        url_variable: Some("ARCEE_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["gmi", "gmi-cloud", "gmicloud"],
        base_url: "https://api.gmi-serving.com/v1",
        key_variables: &["GMI_API_KEY"],
        url_variable: Some("GMI_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["deepinfra"],
        base_url: "https://api.deepinfra.com/v1/openai",
        key_variables: &["DEEPINFRA_API_KEY"],
        url_variable: Some("DEEPINFRA_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["fireworks"],
        base_url: "https://api.fireworks.ai/inference/v1",
        key_variables: &["FIREWORKS_API_KEY"],
        ..PLAIN
    },
    Known {
        names: &["novita"],
        base_url: "https://api.novita.ai/openai/v1",
        key_variables: &["NOVITA_API_KEY"],
        url_variable: Some("NOVITA_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["upstage"],
        base_url: "https://api.upstage.ai/v1",
        key_variables: &["UPSTAGE_API_KEY"],
        url_variable: Some("UPSTAGE_BASE_URL"),
        ..PLAIN
    },
    Known {
        names: &["lmstudio", "lm-studio", "lm_studio"],
        base_url: "http://127.0.0.1:1234/v1",
        key_variables: &["LM_API_KEY"],
        url_variable: Some("LM_BASE_URL"),
        ..PLAIN
    },
];

impl Known {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn api(&self, model: &str) -> Api {
        let model = model.to_ascii_lowercase();
        self.api_by_model_prefix
            .iter()
            .find(|(prefix, _)| model.starts_with(prefix))
            .map_or(self.usual_api, |(_, api)| *api)
    }

    fn answers_to(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

pub fn by_name(name: &str) -> Option<&'static Known> {
    PROVIDERS.iter().find(|known| known.answers_to(name))
}

pub fn by_url(base: &Url) -> Option<&'static Known> {
    let base = base.as_str().trim_end_matches('/');
    PROVIDERS.iter().find(|known| known.base_url == base)
}

/// Finds a provider that has the whole host to itself.
fn by_host(base: &Url) -> Option<&'static Known> {
    let origin = base.origin().ascii_serialization();
    PROVIDERS
        .iter()
        .find(|known| known.base_url.trim_end_matches("/v1") == origin)
}

/// Chooses the wire when none is configured.
pub fn infer_api(base: &Url, known: Option<&Known>, model: &str) -> Api {
    if let Some(api) = Api::named_by(base) {
        return api;
    }
    if is_anthropic_style(base) {
        return Messages;
    }
    let Some(known) = known.or_else(|| by_host(base)) else {
        return Chat;
    };
    // MiniMax serves chat completions beside `/anthropic`, under `/v1`.
    if known.base_url.ends_with("/anthropic") && base.path().contains("/v1") {
        return Chat;
    }
    known.api(model)
}

fn is_anthropic_style(base: &Url) -> bool {
    let path = base.path().trim_end_matches('/').trim_end_matches("/v1");
    let is_kimi_coding = base.host_str() == Some("api.kimi.com") && path == "/coding";
    path.ends_with("/anthropic") || is_kimi_coding
}
