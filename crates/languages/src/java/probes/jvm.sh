# shellcheck shell=sh
# Sourced before a test command that may start Maven or Gradle. A wrapper script finds these as the tool itself does.

if [ -n "${GRADLE_USER_HOME-}" ]; then
  mkdir -p "$GRADLE_USER_HOME/init.d" && cp "$PROOFRUN_PROBE/proofrun.gradle" "$GRADLE_USER_HOME/init.d/"
fi

proofrun_goes_on='' proofrun_left_out=''
# Maven divides its options at white space, which the probes' folder may have in its path.
if [ -s "$PROOFRUN_PROBE/jvm-left-out" ] && proofrun_left_out=$(mktemp); then
  cp "$PROOFRUN_PROBE/jvm-left-out" "$proofrun_left_out"
  export MAVEN_OPTS="${MAVEN_OPTS-} -Dsurefire.excludesFile=$proofrun_left_out -Dfailsafe.excludesFile=$proofrun_left_out"
fi
if [ -e "$PROOFRUN_PROBE/fail-fast" ]; then
  export MAVEN_OPTS="${MAVEN_OPTS-} -Dsurefire.skipAfterFailureCount=1"
elif grep -qs '<module>' pom.xml; then
  # Otherwise one failing test hides every module that depends on its own.
  export MAVEN_OPTS="${MAVEN_OPTS-} -Dmaven.test.failure.ignore=true"
  proofrun_goes_on=yes
fi

# Gives the status that the command would have had, if Maven had not been told to go on.
proofrun_status() {
  [ -z "$proofrun_left_out" ] || rm -f "$proofrun_left_out"
  [ "$1" = 0 ] && [ -n "$proofrun_goes_on" ] || return "$1"
  ! find . -name test-classes -prune -o -path '*-reports/*TEST-*.xml' -newer "$PROOFRUN_PROBE/plan.json" \
    -exec grep -lE '<testsuite [^>]*(failures|errors)="[1-9]' {} + | grep -q .
}
