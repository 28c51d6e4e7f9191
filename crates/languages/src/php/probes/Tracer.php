<?php

declare(strict_types=1);

namespace Proofrun;

use PHPUnit\Event;
use PHPUnit\Event\Test;
use PHPUnit\Framework\TestSuite;
use PHPUnit\TextUI\Configuration\Registry;
use ReflectionClass;

/** Watches PHPUnit from version 10 on. */
final class Tracer implements Event\Tracer\Tracer
{
    private Session $session;
    /** @var array<string, Event\Code\Test> The tests that have started or are about to, and have no result yet. */
    private array $waiting = [];
    private bool $isPrepared = false;
    private int $outputLevel;

    /** Returns the file of settings, if there is one. */
    public static function attach(Session $session): ?string
    {
        $tracer = new self();
        $tracer->session = $session;
        Event\Facade::instance()->registerTracer($tracer);
        self::goOnAfterFailures();
        // What a test file throws as it is loaded is only printed.
        ob_start(static function (string $output) use ($session): string {
            if (preg_match('~^Message: +(.*?)\nLocation: (.*?):\d+$~ms', $output, $found)) {
                $session->loadError($found[2], $found[1]);
            }
            return $output;
        });
        $tracer->outputLevel = ob_get_level();
        return Registry::get()->hasConfigurationFile() ? Registry::get()->configurationFile() : null;
    }

    public function trace(Event\Event $event): void
    {
        if ($event instanceof Event\TestRunner\Started) {
            if (ob_get_level() === $this->outputLevel) {
                ob_end_flush();
            }
            $this->narrow();
        } elseif ($event instanceof Event\TestRunner\ExecutionStarted) {
            foreach ($event->testSuite()->tests() as $test) {
                $this->waiting[$test->id()] = $test;
            }
        } elseif ($event instanceof Event\TestRunner\ExecutionFinished) {
            $this->session->finish(count($this->waiting));
        } elseif ($event instanceof Test\PreparationStarted) {
            $this->isPrepared = false;
            $this->session->start($this->place($event->test()));
        } elseif ($event instanceof Test\Prepared) {
            $this->isPrepared = true;
        } elseif ($event instanceof Test\Finished) {
            $this->session->stop();
        } elseif ($event instanceof Test\Passed) {
            $this->report($event->test(), 'passed');
        } elseif ($event instanceof Test\Failed || $event instanceof Test\Errored) {
            $this->report($event->test(), $this->isPrepared ? 'failed' : 'errored', $this->cause($event));
        } elseif ($event instanceof Test\PhpunitErrorTriggered) {
            $this->report($event->test(), 'errored', $event->message());
        } elseif ($event instanceof Test\Skipped) {
            $this->report($event->test(), 'skipped', $event->message());
        } elseif ($event instanceof Test\MarkedIncomplete) {
            $this->report($event->test(), 'skipped', $event->throwable()->message());
        } elseif ($event instanceof Event\TestSuite\Skipped) {
            foreach ($event->testSuite()->tests() as $test) {
                $this->report($test, 'skipped', $event->message());
            }
        } elseif ($event instanceof Test\BeforeFirstTestMethodErrored || $event instanceof Test\BeforeFirstTestMethodFailed) {
            foreach ($this->waiting as $test) {
                if ($test->isTestMethod() && $test->className() === $event->testClassName()) {
                    $this->report($test, 'errored', $this->cause($event));
                }
            }
        }
    }

    /** The settings are read-only, so a copy takes their place. */
    private static function goOnAfterFailures(): void
    {
        $class = new ReflectionClass(Registry::get());
        $copy = $class->newInstanceWithoutConstructor();
        foreach ($class->getProperties() as $property) {
            $value = $property->getValue(Registry::get());
            $stops = str_starts_with($property->getName(), 'stopOn');
            $property->setValue($copy, $stops && is_bool($value) ? false : ($stops && is_int($value) ? 0 : $value));
        }
        (new ReflectionClass(Registry::class))->setStaticPropertyValue('instance', $copy);
    }

    /** An event has only a description of the suite. The suite itself is an argument of the runner that emits it. */
    private function narrow(): void
    {
        foreach (array_merge(...array_column(debug_backtrace(), 'args')) as $argument) {
            if ($argument instanceof TestSuite) {
                $this->session->narrow($argument);
                return;
            }
        }
    }

    private function cause(Event\Event $event): string
    {
        return "{$event->throwable()->className()}: {$event->throwable()->message()}";
    }

    private function report(Event\Code\Test $test, string $outcome, string $message = ''): void
    {
        unset($this->waiting[$test->id()]);
        $this->session->test($this->place($test), $outcome, $message);
    }

    private function place(Event\Code\Test $test): array
    {
        if (!$test->isTestMethod()) {
            return [$test->file(), basename($test->file())];
        }
        $data = $test->testData();
        $case = $data->hasDataFromDataProvider() ? $data->dataFromDataProvider()->dataSetName() : null;
        return Session::place($test->className(), $test->methodName(), $case);
    }
}
