import { useEffect, useState } from "preact/hooks";
import { GateError } from "../../client/index.ts";
import { useAct } from "./remote.ts";
import { openSession, type Session, SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

// The key is in sessionStorage, so it survives a reload but not the closing of the tab.
const KEPT_KEY = "margingate-key";

export function App() {
  const [session, setSession] = useState<Session | null>(null);
  const [resuming, setResuming] = useState(true);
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

  const signIn = (key: string | null) =>
    signingIn.run(async () => {
      setRevoked(false);
      try {
        setSession(await openSession(key, onRevoked));
        if (key !== null) sessionStorage.setItem(KEPT_KEY, key);
      } catch (error) {
        const isUnknown = error instanceof GateError && error.code === "Unauthorized";
        if (isUnknown && key !== null) signOut();
        // A 401 for a request with no key is expected when there is no sign-in proxy, so show no error for it.
        if (!isUnknown || key !== null || error.field === "token") throw error;
      } finally {
        setResuming(false);
      }
    });

  useEffect(() => {
    void signIn(sessionStorage.getItem(KEPT_KEY));
  }, []);

  if (!session) return <SignIn act={signingIn} resuming={resuming} revoked={revoked} onKey={signIn} />;
  return (
    <SessionContext.Provider value={session}>
      <Shell onSignOut={signOut} />
    </SessionContext.Provider>
  );
}
