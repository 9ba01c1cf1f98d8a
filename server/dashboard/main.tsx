import { render } from 'preact';
import { App } from './app.js';
import { applyTheme } from './theme.js';
import { takeToken } from './token.js';

takeToken();
applyTheme();
render(<App />, document.body);
