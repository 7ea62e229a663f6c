from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import Content, Part


class StubModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        said = llm_request.contents[-1].parts[0].text
        yield LlmResponse(content=Content(role="model", parts=[Part(text=f"Heard {said}")]))


root_agent = LlmAgent(name="helper", description="Repeats what it hears.", model=StubModel(model="stub"))
