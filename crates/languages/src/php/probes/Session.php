<?php

declare(strict_types=1);

namespace Proofrun;

use PHPUnit\Framework\TestCase;
use PHPUnit\Framework\TestSuite;
use ReflectionClass;

/**
 * One run of PHPUnit. Records are unbuffered, so that whatever ends the process, they say how far it got.
 *
 * A test is given by its place: its file and its name.
 */
final class Session
{
    private const MESSAGE_LIMIT = 8000;

    /** @var resource */
    private $file;
    private int $pid;
    private array $plan;
    private bool $failsFast;
    private bool $isRed = false;
    private bool $hasStarted = false;

    public function __construct(string $work)
    {
        $this->file = fopen("$work/out/phpunit." . bin2hex(random_bytes(8)), 'ab');
        $this->pid = getmypid();
        $this->plan = json_decode(file_get_contents("$work/plan.json"), true);
        $this->failsFast = file_exists("$work/fail-fast");
        $this->disarm();
        register_shutdown_function(function (): void {
            $this->reportFatalError();
        });
    }

    /** @param int|string|null $case */
    public static function place(string $class, string $method, $case = null): array
    {
        $reflection = new ReflectionClass($class);
        return [$reflection->getFileName(), $reflection->getShortName() . "::$method" . ($case === null ? '' : "[$case]")];
    }

    /** Takes the tests that were not asked for out of the suite. Returns whether any is left. */
    public function narrow(TestSuite $suite): bool
    {
        $this->hasStarted = true;
        if ($this->plan['files'] === null && $this->plan['names'] === null) {
            return true;
        }
        $suite->setTests(array_values(array_filter($suite->tests(), function ($test): bool {
            return $test instanceof TestSuite ? $this->narrow($test) : !$test instanceof TestCase || $this->wants($test);
        })));
        return $suite->tests() !== [];
    }

    public function start(array $place): void
    {
        $this->test($place, 'started');
        putenv('PROOFRUN_TEST=' . str_replace("\0", '', substr(implode("\t", $place), 0, 4000)));
    }

    public function test(array $place, string $outcome, string $message = ''): void
    {
        $this->isRed = $this->isRed || $outcome === 'failed' || $outcome === 'errored';
        [$file, $name] = $place;
        $message = substr($message, 0, self::MESSAGE_LIMIT);
        $this->record('test', ['key' => "$file $name"] + compact('file', 'name', 'outcome', 'message'));
    }

    public function stop(): void
    {
        putenv('PROOFRUN_TEST');
        if ($this->failsFast && $this->isRed) {
            exit(1);
        }
    }

    public function finish(int $unrun): void
    {
        if ($unrun > 0) {
            $this->record('gap', ['message' => "stopped with $unrun of its tests still to run"]);
        }
        $this->record('end');
    }

    /** PHPUnit runs nothing once a file has failed to load. */
    public function loadError(string $file, string $message): void
    {
        $this->record('load-error', compact('file', 'message'));
        $this->record('end');
    }

    private function record(string $kind, array $fields = []): void
    {
        // A child that a test forked must not speak for the run.
        if (getmypid() === $this->pid) {
            fwrite($this->file, json_encode(['kind' => $kind] + $fields, JSON_INVALID_UTF8_SUBSTITUTE) . "\n");
        }
    }

    /** A name that is not exact errs towards running more, and so does a file whose tests depend on each other. */
    private function wants(TestCase $test): bool
    {
        $class = new ReflectionClass($test);
        // PHPUnit makes up a test for a data provider that fails.
        if (strpos($class->getName(), 'PHPUnit\\') === 0) {
            return true;
        }
        if ($this->plan['files'] !== null && !in_array($class->getFileName(), $this->plan['files'], true)) {
            return false;
        }
        $method = method_exists($test, 'valueObjectForEvents') ? $test->name() : $test->getName(false);
        foreach ($this->plan['names'] ?? [''] as $name) {
            $last = preg_replace('~^.*[:.\\\\/]~', '', rtrim(explode('[', $name)[0], '()'));
            if (in_array($last, ['', $method, $class->getShortName()], true)) {
                return true;
            }
        }
        return preg_match('~@depends|\bDepends\w*\(~', file_get_contents($class->getFileName())) === 1;
    }

    /** Takes the probes out of the environment, so that whatever the tests start runs as it always does. */
    private function disarm(): void
    {
        $values = ['PROOFRUN_PROBE' => ''];
        foreach ($this->plan['additions'] as [$name, $separator, $ours]) {
            $rest = str_replace($ours . $separator, '', ($values[$name] ?? getenv($name)) . $separator);
            $values[$name] = (string) substr($rest, 0, -1);
        }
        foreach ($values as $name => $value) {
            putenv($value === '' ? $name : "$name=$value");
            unset($_ENV[$name], $_SERVER[$name]);
            if ($value !== '') {
                $_SERVER[$name] = $value;
            }
        }
    }

    private function reportFatalError(): void
    {
        $error = error_get_last();
        if ($this->hasStarted || $error === null || !($error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR))) {
            return;
        }
        // PHPUnit wraps what a file throws in an exception of its own.
        $message = explode("\nStack trace:", $error['message'])[0];
        $this->loadError(preg_match('~ in (/.*):\d+$~', $message, $found) ? $found[1] : $error['file'], $message);
    }
}
