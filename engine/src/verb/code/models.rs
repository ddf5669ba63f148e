//! Choosing a model, what it has cost, and the two things that it is asked outside a task.

use std::collections::BTreeMap;

use crate::agents::ledger::{Caps, Money, Spend};
use crate::agents::transcript::{Effort, ModelFacts, Price};
use crate::base::aggregate::Timestamp;
use crate::base::ids::{ArtifactId, AttemptId};
use crate::base::refusal::Refusal;
use crate::verb::fields::{Fault, choice, from_text, text, word};
use crate::verb::row::Reach::{Reads, Records};
use crate::verb::row::{EXEC, OPEN, code, verbs};
use crate::verb::wording::{Answer, Document, SpendJson, Tone, plain, replies, view};

verbs! { ModelVerb;
    /// Ask the model about a PNG, JPEG, GIF or WebP file, and keep its answer
    See { source: ImagePath = word("image"), question: Option<String> = text("question") } -> Shown
        = code("see", EXEC, Records).tool(&["source"]).targetable();
    /// Have a helper with a context of its own look into a question; it only reads
    Delegate { text: String = text("question").about("The question, with all that the helper must know") } -> Checked
        = code("delegate", EXEC, Records).free_text().tool(&["text"]).targetable()
            .own_tool("delegate", "Have a read-only helper explore the project and report back, which spares your context.");
    /// List the models, or choose one for the session's next tasks
    Choose { model: Option<ModelChoice> = word("provider/id|cheapest|default") } -> Models = code("model", OPEN, Records);
    /// Show or choose how hard the model reasons in the session's next tasks
    Effort { level: Option<EffortChoice> = word("low|medium|high|default|…") } -> Effort = code("effort", OPEN, Records);
    /// Choose the cheapest model that you have a key for
    Fast -> Models = code("fast", OPEN, Records);
    /// Show today's model spend against its cap, and the last attempt's
    Cost -> Cost = code("cost", OPEN, Reads).aliases(&["usage"]).immediate();
    /// Summarise the older part of the coder's conversation, after archiving it
    Compact -> Compacted = code("compact", EXEC, Records);
}

replies! { ModelReply;
    /// `model` is what the session's next task would use, and `problem` says why there is none.
    Models { model: Option<String>, #[serde(skip)] problem: Option<Refusal>, models: Vec<ModelView> },
    /// Null leaves it to the model.
    Effort { effort: Option<Effort> },
    Cost(Box<Cost>),
    /// With no `archive`, the conversation was too short. `tokens` are about how many it had, and has now.
    Compacted { archive: Option<ArtifactId>, #[serde(skip)] tokens: (u64, u64) },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImagePath(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelChoice {
    Named(String),
    Cheapest,
    Default,
}

/// `None` is the default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EffortChoice(pub Option<Effort>);

from_text! { text:
    EffortChoice => if text.eq_ignore_ascii_case("default") { Ok(Self(None)) } else { choice(text).map(Some).map(Self) };
    ImagePath => Ok(Self(text.strip_prefix("workspace:").unwrap_or(text).to_owned()));
    ModelChoice => match text.to_lowercase().as_str() {
        "default" => Ok(Self::Default),
        "cheapest" | "fast" => Ok(Self::Cheapest),
        _ if text.contains('/') => Ok(Self::Named(text.to_owned())),
        _ => Err(Fault::Form("A model is written as provider/model-id.".to_owned())),
    };
}

#[derive(Clone, Debug)]
pub struct Cost {
    pub today: Spend,
    /// What the daily cap counts: all that was priced today, in any folder or run.
    pub everywhere: Money,
    pub by_model: Vec<(String, Spend)>,
    /// Each by its start, oldest first.
    pub by_day: Vec<(Timestamp, Spend)>,
    pub caps: Caps,
    /// The selected session's latest.
    pub attempt: Option<(AttemptId, Spend)>,
}

view! {
    impl Cost as CostJson(cost) {
        today: SpendJson = SpendJson::of(cost.today),
        all_folders_today_usd: f64 = cost.everywhere.dollars(),
        models: BTreeMap<String, SpendJson> = cost.by_model.iter().map(|(model, own)| (model.clone(), SpendJson::of(*own))).collect(),
        attempt: Option<AttemptCostJson> = cost.attempt.as_ref().map(AttemptCostJson::of),
        days: Vec<DayJson> = cost.by_day.iter().map(DayJson::of).collect(),
        daily_cap_usd: Option<f64> = cost.caps.daily.map(Money::dollars),
        task_cap_usd: Option<f64> = cost.caps.per_task.map(Money::dollars),
    }
}

view! {
    AttemptCostJson((id, spend) => &(AttemptId, Spend)) {
        id: AttemptId = id.clone(),
        #[serde(flatten)]
        spend: SpendJson = SpendJson::of(*spend),
    }
}

view! {
    DayJson((start, spend) => &(Timestamp, Spend)) {
        starts_at: Timestamp = *start,
        #[serde(flatten)]
        spend: SpendJson = SpendJson::of(*spend),
    }
}

view! {
    ModelView(facts => &ModelFacts) {
        model: String = facts.model.clone(),
        window_tokens: u64 = facts.window_tokens,
        usd_per_million_tokens: Option<PriceJson> = facts.price.map(PriceJson::of),
        #[serde(skip)]
        price: Option<Price> = facts.price,
    }
}

view! {
    PriceJson(price => Price) {
        input: f64 = Money(price.input).dollars(),
        output: f64 = Money(price.output).dollars(),
    }
}

impl Answer for ModelReply {
    fn is_ok(&self) -> bool {
        true
    }

    fn text(&self) -> Document {
        match self {
            Self::Models { model, problem, models } => Document::default()
                .maybe(Tone::Heading, model.as_ref().map(|model| format!("Model for the next task: {model}")))
                .maybe(Tone::Warning, problem.as_ref().map(Refusal::to_string))
                .then(Document::rows(models.iter().map(model_row), "")),
            Self::Effort { effort } => plain(format!(
                "Effort for the next task: {}",
                effort.map_or("the model's own".to_owned(), |own| own.to_string())
            )),
            Self::Cost(own) => cost(own),
            Self::Compacted { archive: None, .. } => {
                plain("The conversation is short, so it was left as it is.")
            }
            Self::Compacted { archive: Some(id), tokens: (before, after) } => plain(format!(
                "Compacted from about {before} to {after} tokens. The old messages: code show {id}"
            )),
        }
    }
}

fn cost(Cost { today, everywhere, by_model, caps, attempt, .. }: &Cost) -> Document {
    let cap = |cap: Option<Money>| cap.map_or("no cap".to_owned(), |cap| format!("cap {cap}"));
    let is_blind = today.unpriced_calls > 0 && (caps.daily.is_some() || caps.per_task.is_some());
    let latest = attempt.as_ref().map(|(id, spend)| format!("{id} ({}): {spend}", cap(caps.per_task)));
    let advice = "Calls of unknown price count toward no cap. Give the model a price in your configuration.";
    Document::of(Tone::Heading, format!("Today (UTC, {}): {today}", cap(caps.daily)))
        .then(Document::rows(by_model.iter().map(|(model, spend)| format!("  {model}: {spend}")), ""))
        .maybe(
            Tone::Plain,
            (*everywhere > today.priced).then(|| format!("With your other folders and runs: {everywhere}")),
        )
        .maybe(Tone::Plain, latest)
        .maybe(Tone::Warning, is_blind.then_some(advice))
}

fn model_row(ModelView { model, window_tokens, price, .. }: &ModelView) -> String {
    let price = price.map_or("price unknown".to_owned(), |price| {
        format!("{} in, {} out per million tokens", Money(price.input), Money(price.output))
    });
    format!("  {model}  {}k window  {price}", window_tokens / 1000)
}
