<?php

// Runs before every PHP script of a test command. It has PHPUnit load the probe in place of the project's bootstrap.

declare(strict_types=1);

(static function (): void {
    $given = $_SERVER['argv'] ?? [''];
    if (!getenv('PROOFRUN_PROBE') || !preg_match('~(^|/)(simple-)?phpunit[-\d.]*(\.phar)?$~', $given[0])) {
        return;
    }
    $probe = __DIR__ . '/bootstrap.php';
    $kept = [array_shift($given), '--bootstrap', $probe];
    while (($word = array_shift($given)) !== null) {
        if (preg_match('~^--bootstrap(?:=(.*))?$~', $word, $found)) {
            $file = $found[1] ?? (string) array_shift($given);
            if ($file !== $probe) {
                putenv('PROOFRUN_BOOTSTRAP=' . (realpath($file) ?: $file));
            }
        } else {
            $kept[] = $word;
        }
    }
    $_SERVER['argv'] = $GLOBALS['argv'] = $kept;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($kept);
})();
