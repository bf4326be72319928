//! The name of every setting.

/// `docs/settings.md` describes each, and a test holds the two together.
const NAMES: &str = "\
    ALLOWED_HOSTS ALLOWED_ORIGINS API_KEY AUTO_REPAIR_ON_SNAPSHOT AUTO_SNAPSHOT_BACKGROUND \
    AUTO_SNAPSHOT_INTERVAL AUTO_SNAPSHOT_MAX_ENTRIES AZURE_CLIENT_ID AZURE_CLIENT_SECRET \
    AZURE_FEDERATED_TOKEN_FILE AZURE_OPENAI_API_KEY AZURE_OPENAI_API_VERSION AZURE_OPENAI_DEPLOYMENT \
    AZURE_OPENAI_ENDPOINT AZURE_REDIS_ACCESS_KEY AZURE_REDIS_HOST AZURE_REDIS_PORT AZURE_SEARCH_API_KEY \
    AZURE_SEARCH_API_VERSION AZURE_SEARCH_ENDPOINT AZURE_SEARCH_INDEX AZURE_TENANT_ID \
    BACKUP_ALLOW_OTHER_PROJECT BACKUP_ALLOW_PUBLIC BACKUP_BACKEND BACKUP_INTERVAL_MINUTES \
    BACKUP_PUSHES_PER_MINUTE BING_SEARCH_API_KEY BING_SEARCH_ENDPOINT CACHE_MB CALLBACK_ALLOWED_HOSTS \
    CEREBRAS_API_KEY CLIENT_TIMEOUT_SECONDS CLUSTER_REMOTE_TOKEN CLUSTER_REMOTE_URL CLUSTER_RUN_JOBS \
    CLUSTER_TAKEOVER_SECONDS CONSOLIDATE_INTERVAL_MINUTES DAILY_TOKEN_LIMIT DATA_DIR DEFAULT_MODEL \
    DIFFMEM_ONTOLOGY EMBEDDING_API_KEY EMBEDDING_BASE_URL EMBEDDING_MODEL EMBEDDING_PROVIDER EXECUTOR \
    FOUNDRY_API_KEY FOUNDRY_MODEL_DEPLOYMENT FOUNDRY_PROJECT_ENDPOINT GITHUB_REPO_URL GITHUB_TOKEN HOST \
    IDENTITY_ENDPOINT LLM_API_KEY LLM_BASE_URL LLM_CONCURRENCY LLM_MAX_RETRIES LLM_TIMEOUT_SECONDS \
    LOG_FORMAT MASK_SECRETS MAX_BODY_BYTES MAX_CONNECTIONS MAX_QUEUED_JOBS MAX_QUEUED_JOBS_PER_USER \
    MEMORY_LANGUAGE OPENAI_API_KEY OPENAI_BASE_URL OPENROUTER_API_KEY PORT PREFERENCE_NORMALIZER_MAX_MS \
    PREFERENCE_NORMALIZER_MODE RAG_SOURCE REDIS_URL REDIS_VECTOR_DIM REDIS_VECTOR_DISTANCE \
    REDIS_VECTOR_INDEX REDIS_VECTOR_KEY_PREFIX REPACK_AFTER_OBJECTS REQUIRE_AUTH RETRIEVAL_AGENT_API_KEY \
    RETRIEVAL_AGENT_BASE_URL RETRIEVAL_AGENT_MAX_TOKENS RETRIEVAL_AGENT_MODEL RETRIEVAL_AGENT_PROVIDER \
    RETRIEVAL_AGENT_TEMPERATURE RETRIEVAL_MODEL REUSE_CHAT_THREAD_ON_START RUST_LOG SEARXNG_URL \
    SNAPSHOT_KEY_PREFIX STORAGE_BACKEND STORAGE_PATH SYNC_INTERVAL_MINUTES TEMPORAL_ADDRESS TEMPORAL_API_KEY \
    TEMPORAL_NAMESPACE THREAD_ID THREAD_IDLE_MINUTES THREAD_MAX_TURNS USER_DAILY_TOKEN_LIMIT USER_ID \
    USE_REDIS_VECTOR_SEARCH WORKTREE_ROOT";

pub fn all() -> impl Iterator<Item = &'static str> {
    NAMES.split_whitespace()
}

/// The setting that a name in a file was probably meant to be. Other programs' names may be there too.
pub fn misspelt(name: &str) -> Option<&'static str> {
    if all().any(|known| known == name) {
        return None;
    }
    let letters = |name: &str| name.replace(['_', '-'], "").to_uppercase();
    let slips = usize::from(name.len() > 8);
    all().find(|known| strsim::damerau_levenshtein(&letters(known), &letters(name)) <= slips)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_manual_describes_every_setting_and_no_other() {
        let manual = include_str!("../../docs/settings.md");
        let tables = manual.split("| Setting |").skip(1).filter_map(|rest| rest.split("\n\n").next());
        let first_cells =
            tables.flat_map(str::lines).filter_map(|row| row.strip_prefix("| `")?.split('|').next());
        let described: BTreeSet<&str> = first_cells.flat_map(|cell| cell.split('`').step_by(2)).collect();
        assert_eq!(described, all().collect());
    }
}
