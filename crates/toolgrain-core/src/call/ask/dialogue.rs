//! A call's questions and answers, carried from one run of its handler to the next.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use bytes::Bytes;
use jsonschema::{
    JsonType,
    json::{JsonText, Node as _},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    QuestionKind, Unanswered,
    question::Wording,
    saved::{PassingOn, SavedQuestion},
    seal,
};
use crate::{
    call::{
        admission::Admission,
        context::Context,
        error::{ToolError, ToolErrorKind},
        outcome::Outcome,
        request::Request,
    },
    protocol::{
        error::ProtocolError,
        json::{self, Node},
        message::Message,
        response::Response,
        revision::Feature,
    },
};

/// Questions by their names.
pub(crate) type Questions = BTreeMap<String, Wording>;

#[derive(Default)]
pub(crate) struct Dialogue {
    carried: Carried,
    /// Answers that came with no state, on a server that accepts those. They stay text, since a
    /// tree of them can be many times larger, and the handler may never ask.
    unbound: Option<Bytes>,
    /// The names looked up in `unbound`: an answer there goes to the first question of its name.
    taken: BTreeSet<String>,
    /// This run's questions that have no answer.
    open: Questions,
    /// A question of this run that the client cannot be asked.
    unsupported: Option<QuestionKind>,
    /// What was wrong with an answer that this run could not use.
    problems: Option<String>,
    /// Set when the handler has stopped at a question. No layer can undo that.
    is_interrupted: bool,
    pub(super) passing_on: Option<PassingOn>,
}

/// What outlives a run. In 2026-07-28, this is the `requestState`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Carried {
    rounds: usize,
    /// The fingerprint of each open question, by name.
    asked: BTreeMap<String, String>,
    /// The client's responses, by the fingerprint of the question that they answer.
    answers: BTreeMap<String, Value>,
    /// The results of `once`, as JSON text.
    kept: BTreeMap<String, String>,
}

impl Dialogue {
    /// Takes up where the last round ended, if the request continues one.
    pub(crate) fn resume(
        message: &Message,
        request: &Request,
        arguments: &[u8],
        admission: &Admission,
    ) -> Result<Option<Box<Self>>, ProtocolError> {
        let has_rounds = request.method.can_ask && request.revision.has(Feature::RoundTrips);
        if !message.envelope().may_resume || !has_rounds {
            return Ok(None);
        }
        let mut dialogue = Box::<Self>::default();
        let responses = message.param("inputResponses");
        if responses.is_some_and(|sent| sent.json_type() != JsonType::Object) {
            return Err(ProtocolError::invalid_params("`inputResponses` must be an object."));
        }
        match message.param("requestState") {
            Some(state) => {
                let state = state.as_string().unwrap_or_default();
                dialogue.carried =
                    seal::open(&state, request, arguments, message.param("arguments"), admission)?;
                dialogue.receive(|name| response_to(name, responses?));
            }
            None if request.settings().accepts_answers_without_state => {
                dialogue.unbound = responses.map(|sent| message.slice(sent));
            }
            // Without the state, nothing shows which question the user answered, so it is asked
            // again.
            None => {}
        }
        Ok(Some(dialogue))
    }

    /// Files the response that `find` gives to each of the last run's questions.
    pub(crate) fn receive(&mut self, mut find: impl FnMut(&str) -> Option<Value>) {
        for (name, fingerprint) in mem::take(&mut self.carried.asked) {
            self.carried.answers.extend(find(&name).map(|response| (fingerprint, response)));
        }
    }

    fn take_unbound(&mut self, name: &str) -> Option<Value> {
        let text = self.unbound.as_ref().filter(|_| self.taken.insert(name.to_owned()))?;
        response_to(name, JsonText::parse(text).ok()?.root())
    }

    pub(super) fn ask<A>(
        &mut self,
        name: &str,
        mut question: Wording,
        read: impl FnOnce(&Value) -> Result<A, String>,
        reword: impl FnOnce(&str) -> Option<Wording>,
        can_ask: impl FnOnce(QuestionKind) -> bool,
    ) -> Result<A, Unanswered> {
        let fingerprint = question.fingerprint(name);
        if let Some(response) =
            self.carried.answers.remove(&fingerprint).or_else(|| self.take_unbound(name))
        {
            match read(&response) {
                Ok(answer) => {
                    self.carried.answers.insert(fingerprint, response);
                    return Ok(answer);
                }
                // It keeps the fingerprint of its first words, which the next run asks again.
                Err(problems) => {
                    question = reword(&problems).unwrap_or(question);
                    self.problems = Some(problems);
                }
            }
        }
        if !can_ask(question.kind) {
            self.unsupported = Some(question.kind);
            return Err(Unanswered::Unsupported);
        }
        // A second question of one name waits for the next round.
        if !self.open.contains_key(name) {
            self.open.insert(name.to_owned(), question);
            self.carried.asked.insert(name.to_owned(), fingerprint);
        }
        Err(Unanswered::Open)
    }

    pub(super) fn kept(&mut self) -> &mut BTreeMap<String, String> {
        &mut self.carried.kept
    }

    pub(crate) fn has_answers(&self) -> bool {
        !self.carried.answers.is_empty()
    }

    /// Whether a question cut this run short.
    pub(crate) fn interrupts<T>(&mut self, result: &Result<Outcome<T>, ToolError>) -> bool {
        use ToolErrorKind::{InvalidArguments, Panic, Shown, Timeout};
        match result {
            Err(error) if matches!(error.kind(), Panic | Timeout) => return false,
            Err(error) if matches!(error.kind(), Shown | InvalidArguments) => {}
            Err(error) if error.is_unsupported_question() => {}
            _ if self.is_interrupted => {}
            // The handler did without a question that it could not ask.
            _ => self.unsupported = None,
        }
        self.is_interrupted = !self.open.is_empty() || self.unsupported.is_some();
        self.is_interrupted
    }

    /// Ends a run that was interrupted, and checks that its questions can be asked.
    pub(crate) fn end_round(&mut self, max_rounds: usize) -> Result<(), DeadEnd> {
        self.is_interrupted = false;
        if let Some(kind) = self.unsupported.take() {
            return Err(DeadEnd::Unsupported(kind));
        }
        if self.open.is_empty() {
            return Err(DeadEnd::NothingAsked);
        }
        self.carried.rounds += 1;
        let problems = self.problems.take();
        if self.carried.rounds > max_rounds {
            Err(DeadEnd::TooManyRounds { problems })
        } else {
            Ok(())
        }
    }

    pub(super) fn take_questions(&mut self) -> Questions {
        mem::take(&mut self.open)
    }

    pub(crate) fn is_asking(&self) -> bool {
        !self.open.is_empty()
    }

    /// Takes the open questions, for another call to put to the client.
    pub(crate) fn save_questions(&mut self) -> Vec<SavedQuestion> {
        let mut fingerprints = mem::take(&mut self.carried.asked);
        let save = |(name, wording)| {
            let fingerprint = fingerprints.remove(&name)?;
            Some(SavedQuestion::new(name, fingerprint, &wording))
        };
        self.take_questions().into_iter().filter_map(save).collect()
    }

    pub(crate) fn receive_saved(&mut self, question: &SavedQuestion, response: Value) {
        self.carried.answers.insert(question.fingerprint.clone(), response);
    }

    pub(super) fn forget(&mut self, fingerprint: &str) {
        self.carried.answers.remove(fingerprint);
    }

    /// The answers and the results of `once` so far.
    pub(crate) fn carried(&self) -> Carried {
        self.carried.clone()
    }
}

impl From<Carried> for Dialogue {
    fn from(carried: Carried) -> Self {
        Self { carried, ..Self::default() }
    }
}

fn response_to(name: &str, responses: Node<'_>) -> Option<Value> {
    json::small_tree(json::member(responses, name)?)
}

/// Why a call cannot go on to its next round.
pub(crate) enum DeadEnd {
    Unsupported(QuestionKind),
    NothingAsked,
    /// `problems` are those of the last answer, if it did not fit.
    TooManyRounds {
        problems: Option<String>,
    },
}

/// The reply that has the client answer the open questions and call again.
pub(crate) fn input_required(context: &Context) -> Result<Response, ToolError> {
    let questions = context.dialogue().take_questions();
    let request = context.request();
    let state = seal::seal(&context.dialogue().carried, request, context.argument_text())?;
    Ok(request.reply_with_meta("input_required", None, |out| {
        out.key("inputRequests").raw("{");
        for (name, Wording { kind, params }) in &questions {
            out.element().string(name).raw(":{").key("method").string(kind.method());
            out.key("params").raw("{").raw(params).raw("}}");
        }
        out.raw("}").key("requestState").string(&state);
    }))
}
