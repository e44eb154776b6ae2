"""The names that differ between mcp 1 and 2."""

from importlib import import_module
from importlib.metadata import version
from typing import Any

IS_2 = not version("mcp").startswith("1.")
package = import_module("mcp.server.mcpserver" if IS_2 else "mcp.server.fastmcp")
Server, Context = getattr(package, "MCPServer" if IS_2 else "FastMCP"), package.Context
httpx = import_module("httpx2" if IS_2 else "httpx")


def connected(server: Any, mode: str = "auto") -> Any:
    """A client on a pair of streams, as over stdio."""
    if not IS_2:
        return import_module("mcp.shared.memory").create_connected_server_and_client_session(server)
    streams = import_module("mcp.client._memory").InMemoryTransport(server)
    return import_module("mcp").Client(streams, mode=mode)


def is_error(result: Any) -> Any:
    return result.model_dump(by_alias=True)["isError"]


def structured(result):
    return result.model_dump(by_alias=True)["structuredContent"]
