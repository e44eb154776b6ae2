import json

from agents import Model, ModelResponse, Usage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText


class Scripted(Model):
    """Makes the calls of each turn, numbered anew, and then says that it is done."""

    def __init__(self, *turns: object) -> None:
        self._turns = list(turns)

    async def get_response(self, *_, **__):
        output = [
            ResponseFunctionToolCall(type="function_call", call_id=f"c{at}", name=name, arguments=json.dumps(args))
            for at, (name, args) in enumerate(self._turns.pop(0) if self._turns else [])
        ]
        text = ResponseOutputText(type="output_text", text="Done.", annotations=[])
        done = ResponseOutputMessage(id="m", type="message", role="assistant", status="completed", content=[text])
        return ModelResponse(output=output or [done], usage=Usage(requests=1), response_id=None)

    def stream_response(self, *_, **__):
        raise NotImplementedError
