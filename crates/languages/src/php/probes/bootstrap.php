<?php

// Attaches the probe, and then loads the project's own bootstrap. A test's separate process does only the latter.

declare(strict_types=1);

if (getenv('PROOFRUN_PROBE')) {
    require_once __DIR__ . '/Session.php';
    (static function (): void {
        $session = new Proofrun\Session(getenv('PROOFRUN_PROBE'));
        $hasEvents = interface_exists('PHPUnit\Event\Tracer\Tracer');
        require_once __DIR__ . ($hasEvents ? '/Tracer.php' : '/Listener.php');
        $settings = $hasEvents ? Proofrun\Tracer::attach($session) : Proofrun\Listener::attach($session);
        $document = new DOMDocument();
        if (!getenv('PROOFRUN_BOOTSTRAP') && $settings !== null && $document->loadXML(file_get_contents($settings))) {
            $file = trim($document->documentElement->getAttribute('bootstrap'));
            $folder = $file === '' || $file[0] === '/' ? '' : dirname(realpath($settings)) . '/';
            putenv("PROOFRUN_BOOTSTRAP=$folder$file");
        }
    })();
}
if (getenv('PROOFRUN_BOOTSTRAP')) {
    require_once getenv('PROOFRUN_BOOTSTRAP');
}
