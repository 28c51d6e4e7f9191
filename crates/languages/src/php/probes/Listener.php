<?php

declare(strict_types=1);

namespace Proofrun;

use PHPUnit\Framework\AssertionFailedError;
use PHPUnit\Framework\ExceptionWrapper;
use PHPUnit\Framework\Test;
use PHPUnit\Framework\TestCase;
use PHPUnit\Framework\TestListener;
use PHPUnit\Framework\TestSuite;
use PHPUnit\Framework\Warning;
use PHPUnit\TextUI\Command;
use ReflectionClass;
use Throwable;

/** Watches PHPUnit up to version 9. */
final class Listener implements TestListener
{
    private Session $session;
    /** @var string[] The names of the suites that are running, from the outside in. */
    private array $suites = [];
    private int $unrun = 0;

    /** Returns the file of settings, if there is one. */
    public static function attach(Session $session): ?string
    {
        $listener = new self();
        $listener->session = $session;
        $amend = function () use ($listener): ?string {
            $this->arguments['listeners'][] = $listener;
            foreach (['Defect', 'Error', 'Failure', 'Warning', 'Incomplete', 'Risky', 'Skipped'] as $outcome) {
                $this->arguments["stopOn$outcome"] = false;
            }
            return $this->arguments['configuration'] ?? null;
        };
        foreach (array_column(debug_backtrace(), 'object') as $caller) {
            if ($caller instanceof Command) {
                return $amend->call($caller);
            }
        }
        return null;
    }

    public function startTestSuite(TestSuite $suite): void
    {
        if ($this->suites === []) {
            $this->session->narrow($suite);
            $this->unrun = count($suite);
        }
        $this->suites[] = $suite->getName();
    }

    public function endTestSuite(TestSuite $suite): void
    {
        array_pop($this->suites);
        if ($this->suites === []) {
            $this->session->finish($this->unrun);
        }
    }

    public function startTest(Test $test): void
    {
        if ($place = $this->place($test)) {
            $this->session->start($place);
        }
    }

    /** Of all that is said of a test, the worst counts. */
    public function endTest(Test $test, float $time): void
    {
        $this->unrun--;
        $this->report($test, 'passed');
        $this->session->stop();
    }

    public function addError(Test $test, Throwable $t, float $time): void
    {
        $frames = $t instanceof ExceptionWrapper ? $t->getSerializableTrace() : $t->getTrace();
        $inSetUp = array_intersect(array_column($frames, 'function'), ['setUp', 'setUpBeforeClass']) !== [];
        $class = $t instanceof ExceptionWrapper ? $t->getClassName() : get_class($t);
        $this->report($test, $inSetUp ? 'errored' : 'failed', "$class: {$t->getMessage()}");
    }

    public function addFailure(Test $test, AssertionFailedError $e, float $time): void
    {
        $this->report($test, 'failed', $e->getMessage());
    }

    public function addWarning(Test $test, Warning $e, float $time): void
    {
        $this->addRiskyTest($test, $e, $time);
    }

    /** PHPUnit's own remarks come once a test has run, but for a missing dependency. Any other cut the test short. */
    public function addRiskyTest(Test $test, Throwable $t, float $time): void
    {
        $own = dirname((new ReflectionClass(TestCase::class))->getFileName());
        $waits = strpos($t->getMessage(), 'This test depends on') === 0;
        if ($waits || !in_array($t->getFile(), ["$own/TestCase.php", "$own/TestResult.php"], true)) {
            $this->addSkippedTest($test, $t, $time);
        }
    }

    public function addIncompleteTest(Test $test, Throwable $t, float $time): void
    {
        $this->addSkippedTest($test, $t, $time);
    }

    public function addSkippedTest(Test $test, Throwable $t, float $time): void
    {
        $this->report($test, 'skipped', $t->getMessage());
    }

    private function report(Test $test, string $outcome, string $message = ''): void
    {
        if ($place = $this->place($test)) {
            $this->session->test($place, $outcome, $message);
        }
    }

    private function place(Test $test): ?array
    {
        if (!$test instanceof TestCase) {
            return method_exists($test, 'getName') ? [$test->getName(), basename($test->getName())] : null;
        }
        if (strpos(get_class($test), 'PHPUnit\\') !== 0) {
            $case = $test->dataName() === '' ? null : $test->dataName();
            return Session::place(get_class($test), $test->getName(false), $case);
        }
        // It stands for a method whose data provider failed, or for a class that has no tests.
        $names = explode('::', (string) end($this->suites));
        return count($names) === 2 && class_exists($names[0], false) ? Session::place(...$names) : null;
    }
}
