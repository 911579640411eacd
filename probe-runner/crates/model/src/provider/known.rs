//! Providers that work by name.

use url::Url;

use super::Api::{self, Chat, Messages, Responses};

pub struct Known {
    /// The first is the provider's own name; the others are aliases.
    pub names: &'static [&'static str],
    pub base_url: &'static str,
    /// Tried in order. None for a keyless server.
    pub key_variables: &'static [&'static str],
    /// The variable with which Hermes Agent overrides `base_url`.
    pub url_variable: Option<&'static str>,
    /// The wire for each model-name prefix. Chat is the rest.
    wires: &'static [(&'static str, Api)],
    pub session_header: Option<&'static str>,
}

const fn provider(
    names: &'static [&'static str],
    base_url: &'static str,
    key_variables: &'static [&'static str],
    url_variable: &'static str,
    wires: &'static [(&'static str, Api)],
) -> Known {
    let url_variable = if url_variable.is_empty() {
        None
    } else {
        Some(url_variable)
    };
    Known {
        names,
        base_url,
        key_variables,
        url_variable,
        wires,
        session_header: None,
    }
}

const fn opencode(known: Known) -> Known {
    Known {
        session_header: Some("x-opencode-session"),
        ..known
    }
}

#[rustfmt::skip]
pub const PROVIDERS: &[Known] = &[
    provider(&["ark"], "https://ark.cn-beijing.volces.com/api/coding/v3", &["ARK_API_KEY"], "", &[]),
    opencode(provider(&["opencode-go", "go"], "https://opencode.ai/zen/go/v1", &["OPENCODE_GO_API_KEY"], "OPENCODE_GO_BASE_URL", &[("minimax-", Messages), ("qwen", Messages), ("gpt-", Responses), ("grok", Responses)])),
    opencode(provider(&["opencode-zen", "opencode", "zen"], "https://opencode.ai/zen/v1", &["OPENCODE_ZEN_API_KEY"], "OPENCODE_ZEN_BASE_URL", &[("claude-", Messages), ("qwen", Messages), ("gpt-", Responses)])),
    provider(&["minimax"], "https://api.minimax.io/anthropic", &["MINIMAX_API_KEY"], "MINIMAX_BASE_URL", &[("", Messages)]),
    provider(&["minimax-cn"], "https://api.minimaxi.com/anthropic", &["MINIMAX_CN_API_KEY"], "MINIMAX_CN_BASE_URL", &[("", Messages)]),
    provider(&["deepseek"], "https://api.deepseek.com/v1", &["DEEPSEEK_API_KEY"], "DEEPSEEK_BASE_URL", &[]),
    provider(&["anthropic", "claude"], "https://api.anthropic.com", &["ANTHROPIC_API_KEY"], "ANTHROPIC_BASE_URL", &[("", Messages)]),
    provider(&["openai", "openai-api"], "https://api.openai.com/v1", &["OPENAI_API_KEY"], "OPENAI_BASE_URL", &[("", Responses)]),
    provider(&["openrouter"], "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"], "OPENROUTER_BASE_URL", &[]),
    provider(&["xiaomi", "mimo"], "https://api.xiaomimimo.com/v1", &["XIAOMI_API_KEY"], "XIAOMI_BASE_URL", &[]),
    provider(&["ollama"], "http://127.0.0.1:11434/v1", &[], "", &[]),
    provider(&["ollama-cloud"], "https://ollama.com/v1", &["OLLAMA_API_KEY"], "OLLAMA_BASE_URL", &[]),
    provider(&["xai", "grok"], "https://api.x.ai/v1", &["XAI_API_KEY"], "XAI_BASE_URL", &[("", Responses)]),
    provider(&["gemini", "google"], "https://generativelanguage.googleapis.com/v1beta/openai", &["GOOGLE_API_KEY", "GEMINI_API_KEY"], "GEMINI_BASE_URL", &[]),
    provider(&["zai", "glm", "zhipu"], "https://api.z.ai/api/paas/v4", &["GLM_API_KEY", "ZAI_API_KEY", "Z_AI_API_KEY"], "GLM_BASE_URL", &[]),
    provider(&["kimi-coding", "kimi", "moonshot"], "https://api.moonshot.ai/v1", &["KIMI_API_KEY", "KIMI_CODING_API_KEY"], "KIMI_BASE_URL", &[]),
    provider(&["kimi-coding-cn"], "https://api.moonshot.cn/v1", &["KIMI_CN_API_KEY"], "", &[]),
    provider(&["alibaba", "dashscope"], "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", &["DASHSCOPE_API_KEY"], "DASHSCOPE_BASE_URL", &[]),
    provider(&["alibaba-coding-plan"], "https://coding-intl.dashscope.aliyuncs.com/v1", &["ALIBABA_CODING_PLAN_API_KEY", "DASHSCOPE_API_KEY"], "ALIBABA_CODING_PLAN_BASE_URL", &[]),
    provider(&["stepfun"], "https://api.stepfun.ai/step_plan/v1", &["STEPFUN_API_KEY"], "STEPFUN_BASE_URL", &[]),
    provider(&["tencent-tokenhub"], "https://tokenhub.tencentmaas.com/v1", &["TOKENHUB_API_KEY"], "TOKENHUB_BASE_URL", &[]),
    provider(&["nvidia"], "https://integrate.api.nvidia.com/v1", &["NVIDIA_API_KEY"], "NVIDIA_BASE_URL", &[]),
    provider(&["huggingface", "hf"], "https://router.huggingface.co/v1", &["HF_TOKEN"], "HF_BASE_URL", &[]),
    provider(&["kilocode"], "https://api.kilo.ai/api/gateway", &["KILOCODE_API_KEY"], "KILOCODE_BASE_URL", &[]),
    provider(&["arcee"], "https://api.arcee.ai/api/v1", &["ARCEEAI_API_KEY"], "ARCEE_BASE_URL", &[]),
    provider(&["gmi"], "https://api.gmi-serving.com/v1", &["GMI_API_KEY"], "GMI_BASE_URL", &[]),
    provider(&["deepinfra"], "https://api.deepinfra.com/v1/openai", &["DEEPINFRA_API_KEY"], "DEEPINFRA_BASE_URL", &[]),
    provider(&["fireworks"], "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"], "", &[]),
    provider(&["novita"], "https://api.novita.ai/openai/v1", &["NOVITA_API_KEY"], "NOVITA_BASE_URL", &[]),
    provider(&["upstage"], "https://api.upstage.ai/v1", &["UPSTAGE_API_KEY"], "UPSTAGE_BASE_URL", &[]),
    provider(&["lmstudio"], "http://127.0.0.1:1234/v1", &["LM_API_KEY"], "LM_BASE_URL", &[]),
];

pub fn by_name(name: &str) -> Option<&'static Known> {
    PROVIDERS.iter().find(|known| {
        known
            .names
            .iter()
            .any(|known| known.eq_ignore_ascii_case(name))
    })
}

pub fn by_url(base: &Url) -> Option<&'static Known> {
    PROVIDERS
        .iter()
        .find(|known| base.as_str().trim_end_matches('/') == known.base_url)
}

impl Known {
    pub fn api(&self, model: &str) -> Api {
        let model = model.to_ascii_lowercase();
        self.wires
            .iter()
            .find(|(prefix, _)| model.starts_with(prefix))
            .map_or(Chat, |(_, api)| *api)
    }
}

/// The wire to use when none is configured.
pub fn infer_api(base: &Url, known: Option<&Known>, model: &str) -> Api {
    let path = base.path().trim_end_matches('/').trim_end_matches("/v1");
    let anthropic_style = path.ends_with("/anthropic")
        || (base.host_str() == Some("api.kimi.com") && path == "/coding");
    let by_host = || {
        PROVIDERS.iter().find(|known| {
            known.base_url.strip_suffix("/v1").unwrap_or(known.base_url)
                == base.origin().ascii_serialization()
        })
    };
    match (Api::named_by(base), known.or_else(by_host)) {
        (Some(api), _) => api,
        _ if anthropic_style => Messages,
        // MiniMax serves chat completions beside `/anthropic`, under `/v1`.
        (_, Some(known))
            if known.base_url.ends_with("/anthropic") && base.path().contains("/v1") =>
        {
            Chat
        }
        (_, Some(known)) => known.api(model),
        (None, None) => Chat,
    }
}
