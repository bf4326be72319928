"""LangChain's own summarisation middleware, beside ours."""

from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI

from diffmem.langchain import DiffMemMiddleware


def test_a_summary_is_not_stored_as_the_users_words(memory, model):
    chat = ChatOpenAI(model="scripted", base_url=model.url, api_key="unused")
    summariser = SummarizationMiddleware(chat, trigger=("messages", 3), keep=("messages", 1))
    agent = create_agent(chat, middleware=[summariser, DiffMemMiddleware(memory)])
    model.will("My favourite colour is puce.", "Bye.")

    agent.invoke({"messages": [("user", "Hello"), ("assistant", "Hi"), ("user", "Thanks")]})

    assert "puce" in model.prompt
    stored = memory.explore("cat sessions/*")["output"]
    assert "User: Thanks" in stored and "puce" not in stored
