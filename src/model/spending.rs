//! Model calls and tokens by day, user and step, and the daily limits. A day is a UTC day.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use chrono::NaiveDate;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::Usage;
use crate::base::database;
use crate::base::dates::Clock;
use crate::base::error::Result;
use crate::base::ids::UserId;
use crate::base::threads::lock;

const ADD: &str = "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET
    calls = calls + ?4, prompt_tokens = prompt_tokens + ?5, completion_tokens = completion_tokens + ?6";
const ANONYMISE: &str = "INSERT INTO usage SELECT day, '', step, calls, prompt_tokens, completion_tokens FROM usage
    WHERE user_id = ? ON CONFLICT DO UPDATE SET calls = calls + excluded.calls,
    prompt_tokens = prompt_tokens + excluded.prompt_tokens, completion_tokens = completion_tokens + excluded.completion_tokens";

/// Tokens a day.
#[derive(Clone, Copy, Debug, Serialize, utoipa::ToSchema)]
pub struct Limits {
    pub daily_tokens: Option<u64>,
    pub user_daily_tokens: Option<u64>,
}

#[derive(Default)]
pub struct UsageFilter {
    pub user: Option<UserId>,
    pub from: Option<NaiveDate>,
    pub to: Option<NaiveDate>,
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct UsageRecord {
    pub day: String,
    pub user_id: String,
    pub step: String,
    #[serde(flatten)]
    pub usage: Usage,
}

pub struct Spending {
    database: Arc<Mutex<Connection>>,
    pub limits: Limits,
    clock: Clock,
    today: Mutex<Day>,
    since_start: Mutex<BySteps>,
    /// Counted, and not yet in the database.
    unwritten: Mutex<Vec<Charge>>,
}

pub type BySteps = BTreeMap<&'static str, Usage>;

/// What one piece of work used.
struct Charge {
    day: NaiveDate,
    /// Empty for the server's own calls.
    user: String,
    steps: BySteps,
}

#[derive(Default)]
struct Day {
    date: NaiveDate,
    tokens: u64,
    by_user: HashMap<String, u64>,
}

impl Day {
    fn add(&mut self, user: &str, usage: Usage) {
        for spent in [&mut self.tokens, self.by_user.entry(user.to_owned()).or_default()] {
            *spent = spent.saturating_add(usage.tokens());
        }
    }
}

impl Spending {
    pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS usage (
    day TEXT, user_id TEXT, step TEXT, calls INTEGER NOT NULL, prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL, PRIMARY KEY (day, user_id, step)
) WITHOUT ROWID;";

    pub fn load(database: Arc<Mutex<Connection>>, limits: Limits, clock: Clock) -> Result<Self> {
        let spending = Self {
            database,
            limits,
            clock,
            today: Mutex::default(),
            since_start: Mutex::default(),
            unwritten: Mutex::default(),
        };
        let today = Some(spending.today().date);
        for record in spending.list(&UsageFilter { user: None, from: today, to: today })? {
            spending.today().add(&record.user_id, record.usage);
        }
        Ok(spending)
    }

    /// Whether new model work may begin for the user. Work that has begun is never cut short.
    pub fn allows(&self, user: &UserId) -> bool {
        let today = self.today();
        let own = today.by_user.get(user.as_str()).copied().unwrap_or_default();
        self.limits.daily_tokens.is_none_or(|limit| today.tokens < limit)
            && self.limits.user_daily_tokens.is_none_or(|limit| own < limit)
    }

    /// Counts at once, and writes in the background.
    pub(super) fn record(self: &Arc<Self>, user: &str, steps: BySteps) {
        let mut today = self.today();
        for (step, usage) in &steps {
            today.add(user, *usage);
            lock(&self.since_start).entry(step).or_default().add(*usage);
        }
        lock(&self.unwritten).push(Charge { day: today.date, user: user.to_owned(), steps });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let this = self.clone();
            runtime.spawn_blocking(move || this.write_or_log());
        }
    }

    /// Waits until all that was recorded is on disk.
    pub async fn flush(self: &Arc<Self>) {
        let this = self.clone();
        let _ = tokio::task::spawn_blocking(move || this.write_or_log()).await;
    }

    fn write_or_log(&self) {
        if let Err(error) = self.write(&mut lock(&self.database)) {
            tracing::error!(%error, "usage could not be recorded");
        }
    }

    fn write(&self, connection: &mut Connection) -> Result<()> {
        let charges = std::mem::take(&mut *lock(&self.unwritten));
        let transaction = connection.transaction()?;
        for Charge { day, user, steps } in charges {
            for (step, usage) in steps {
                // Whatever a provider claims, the sums must stay whole numbers.
                let [calls, read, written] = [usage.calls, usage.prompt_tokens, usage.completion_tokens]
                    .map(|count| u32::try_from(count).unwrap_or(u32::MAX));
                transaction.execute(ADD, params![day.to_string(), user, step, calls, read, written])?;
            }
        }
        Ok(transaction.commit()?)
    }

    /// Keeps the user's usage in the totals, under no name. It blocks.
    pub fn anonymise(&self, user: &UserId) -> Result<()> {
        let mut connection = lock(&self.database);
        self.write(&mut connection)?;
        let transaction = connection.transaction()?;
        transaction.execute(ANONYMISE, [user.as_str()])?;
        transaction.execute("DELETE FROM usage WHERE user_id = ?", [user.as_str()])?;
        database::owe_compaction(&transaction)?;
        transaction.commit()?;
        database::compact(&connection)
    }

    /// Newest day first. It blocks.
    pub fn list(&self, filter: &UsageFilter) -> Result<Vec<UsageRecord>> {
        let query = "SELECT * FROM usage WHERE day BETWEEN ifnull(?1, '0') AND ifnull(?2, 'Z')
            AND user_id = ifnull(?3, user_id) ORDER BY day DESC, user_id, step";
        let [from, to] = [filter.from, filter.to].map(|day| day.map(|day| day.to_string()));
        self.write_or_log();
        let connection = lock(&self.database);
        let mut query = connection.prepare(query)?;
        let rows = query.query_map(params![from, to, filter.user.as_ref().map(UserId::as_str)], |row| {
            let count = |column| row.get(column).map(i64::unsigned_abs);
            let usage = Usage { calls: count(3)?, prompt_tokens: count(4)?, completion_tokens: count(5)? };
            Ok(UsageRecord { day: row.get(0)?, user_id: row.get(1)?, step: row.get(2)?, usage })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn since_start(&self) -> BySteps {
        lock(&self.since_start).clone()
    }

    fn today(&self) -> MutexGuard<'_, Day> {
        let mut today = lock(&self.today);
        let date = (self.clock)().date_naive();
        if today.date != date {
            *today = Day { date, ..Day::default() };
        }
        today
    }
}
