import { render } from 'preact';

render(<h1>firesteel</h1>, document.body);
