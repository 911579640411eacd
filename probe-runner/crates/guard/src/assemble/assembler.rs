//! An assembler hands each event to the part for its wire.

use model::provider::Api;
use probes::llm::reply::Piece;
use serde_json::Value;

use super::chat::ChatCompletion;
use super::messages::Message;
use super::responses::ModelResponse;

pub struct Assembler {
    whole: Whole,
    /// The provider reported this error in the middle of its stream.
    pub error: Option<Value>,
}

enum Whole {
    Chat(ChatCompletion),
    Messages(Message),
    Responses(ModelResponse),
}

impl Assembler {
    pub fn new(api: Api) -> Self {
        let whole = match api {
            Api::Chat => Whole::Chat(ChatCompletion::default()),
            Api::Messages => Whole::Messages(Message::default()),
            Api::Responses => Whole::Responses(ModelResponse::default()),
        };
        Self { whole, error: None }
    }

    pub fn absorb(&mut self, piece: Piece) {
        if piece.is_error {
            let error = piece.value.get("response").unwrap_or(piece.value);
            self.error = Some(error.clone());
            return;
        }
        let Some(event) = piece.value.as_object() else {
            return;
        };
        match &mut self.whole {
            Whole::Chat(completion) => completion.absorb(event),
            Whole::Messages(message) => message.absorb(piece.event_type, event),
            Whole::Responses(response) => response.absorb(piece.event_type, event),
        }
    }

    /// Gives the reply's JSON, or `None` if what has come does not make a reply.
    pub fn finish(self) -> Option<String> {
        match self.whole {
            Whole::Chat(completion) => Some(completion.finish()?.to_string()),
            Whole::Messages(message) => message.finish(),
            Whole::Responses(response) => Some(response.finish()?.to_string()),
        }
    }
}
