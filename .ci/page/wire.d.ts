// What the page reads of the server's replies. /openapi.json has every field.

declare namespace Wire {
  interface Grant { user_id: string; read_only: boolean; reads?: string[] }
  interface Evidence { quote: string; quotes: { text: string }[]; session_id?: string }
  interface Examined { id: string; content: string; path?: string; timestamp?: string }
  interface Fact extends Examined {
    entity: string;
    status: string;
    source: string;
    reason?: string;
    until?: string | null;
    expires_at?: string;
    metadata?: object;
    evidence?: Evidence | null;
    other_evidence?: Evidence[];
    review?: { drift: string; is_doubted: boolean; reason: string };
  }
  interface FactChanges { added: Fact[]; removed: Fact[]; changed: { old: Fact; new: Fact }[]; marked?: Fact[] }
  interface Undone extends FactChanges { already_undone: boolean; sessions?: string[] }
  interface Commit { commit: string; date: string; message: string }
  interface Entity { name: string; path: string; type: string; facts: number; links: string[] }
  interface Line { line: number; text: string; quoted: boolean }
  interface MatchingLine { session_id: string; date: string; line: number; text: string }
  interface Session { session_id: string; date: string; state: string; error?: string; given_up?: boolean }
  interface Task {
    id: string;
    fact_id: string;
    path: string;
    title: string;
    status: string;
    owner?: string | null;
    due?: string | null;
  }
  interface Usage { calls: number; prompt_tokens: number; completion_tokens: number }
  interface Health {
    model_configured: boolean;
    model: { state: string; cause?: string | null };
    embedder: { state: string; model?: string | null; detail?: string | null };
    backup?: { state: string; last_error?: string | null; last_success?: string | null } | null;
  }
  interface Block {
    type: string;
    source: string;
    content: string;
    score?: number;
    memory?: string;
    fact_id?: string;
    session_id?: string;
  }
  interface Finding {
    id?: string;
    entity?: string;
    drift_type: string;
    action: string;
    reason: string;
    rewritten?: string;
    fact: Examined;
    evidence: { fact?: Examined | null; said: string[]; citations: { snippet: string; source: string; url?: string }[] };
  }
  interface Consolidation {
    diff?: string;
    tools_run: string[];
    results: Record<string, { summary: string; skipped: string[]; errors: string[] }>;
    usage: Usage;
  }
  interface Doomed { content: string; path: string; line?: number }
  interface Found {
    matches: number;
    facts_erased: number;
    longer_words?: string[];
    successors: string[];
    warnings: string[];
    preview?: { facts: Doomed[]; lines: Doomed[]; files: string[] };
  }
}
