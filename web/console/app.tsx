import { useEffect, useState } from "preact/hooks";
import { GateError } from "../../client/index.ts";
import { useAct } from "./remote.ts";
import { openSession, type Session, SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

// sessionStorage lets a reload keep the key, and ends with the tab.
const KEPT_KEY = "margingate-key";

export function App() {
  const [session, setSession] = useState<Session | null>(null);
  const [resuming, setResuming] = useState(sessionStorage.getItem(KEPT_KEY) !== null);
  const [revoked, setRevoked] = useState(false);
  const signingIn = useAct();

  function signOut() {
    session?.labels.abandon();
    sessionStorage.clear();
    setSession(null);
  }

  function onRevoked() {
    signOut();
    setRevoked(true);
  }

  const signIn = (key: string) =>
    signingIn.run(async () => {
      setRevoked(false);
      try {
        setSession(await openSession(key, onRevoked));
        sessionStorage.setItem(KEPT_KEY, key);
      } catch (error) {
        if (error instanceof GateError && error.code === "Unauthorized") signOut();
        throw error;
      } finally {
        setResuming(false);
      }
    });

  useEffect(() => {
    const kept = sessionStorage.getItem(KEPT_KEY);
    if (kept) void signIn(kept);
  }, []);

  if (!session) return <SignIn act={signingIn} resuming={resuming} revoked={revoked} onKey={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <Shell onSignOut={signOut} />
    </SessionContext.Provider>
  );
}
