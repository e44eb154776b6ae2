import { useLayoutEffect, useRef } from "preact/hooks";
import { describeSpeaker, type Message } from "../../../client/transcript.ts";
import { Part } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import "./conversation.css";

/** The messages before a call. The list starts scrolled to the end, which is the part that led to the call. */
export function Conversation({ of: messages }: { of: Message[] | undefined }) {
  const list = useRef<HTMLOListElement>(null);
  useLayoutEffect(() => list.current?.scrollTo(0, list.current.scrollHeight), [messages?.length]);
  if (!messages?.length) return null;
  return (
    <Part title="The conversation, as the caller gave it">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a list that scrolls must be reachable by keyboard */}
      <ol ref={list} class="conversation" aria-label="Conversation" tabIndex={0}>
        {messages.map((message, position) => (
          <li
            key={position}
            class={message.role === "user" ? "from-user" : message.role.startsWith("tool") ? "from-tool" : ""}
          >
            <Text as="strong">{describeSpeaker(message)}</Text>
            <Text as="p">{message.content}</Text>
          </li>
        ))}
      </ol>
    </Part>
  );
}
